"""The facts about one language's share of a change."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial

from raebyesd.languages import surveying
from raebyesd.languages.facts import Role, Survey, Test
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Dialect, Kind, Unit
from raebyesd.languages.grammar.modules import Module, module_at
from raebyesd.languages.grammar.reach import Reach, mentions
from raebyesd.languages.grammar.stage import Stage, id_of
from raebyesd.languages.surveying import MAX_UNTOUCHED_TESTS, Symbol, own_names
from raebyesd.languages.terms import Term, atoms
from raebyesd.trees import Change


def survey(dialect: Dialect, whole: Change) -> Survey:
    edits = [Edit.of(dialect, whole, path) for path in sorted(whole.paths) if _is_code(dialect, whole, path)]
    faults = {edit.path: fault for edit in edits if (fault := edit.fault())}
    change = surveying.without(whole, faults)
    edits = [edit for edit in edits if edit.path not in faults]
    source = [edit for edit in edits if edit.source]
    reach = Reach(dialect, change, edits)
    before, after = (Stage(dialect, tree, change.paths) for tree in (change.before, change.after))
    old_tests, new_tests, unread = _tests(change, reach, before, after)
    old_functions = [f for e in source for f in before.functions(e.path, _affected(e, e.old, e.removed))]
    new_functions = [f for e in source for f in after.functions(e.path, _affected(e, e.new, e.added))]
    gone, new = _gone_and_new(source)
    review = dialect.review(change, edits)
    refused = before.refused | after.refused
    return Survey(
        faults=[*faults.values(), *refused.values()],
        old_tests=[test for test in old_tests if test.id not in refused],
        new_tests=new_tests,
        unread_tests=unread,
        tests_naming=after.tests_naming,
        old_tests_naming=before.tests_naming,
        source_had=partial(_source_had, dialect, change),
        old_functions=old_functions,
        new_functions=new_functions,
        gone_names=gone,
        renamed=surveying.renamed(gone, new),
        settings=list(dict.fromkeys(review.settings)),
        peeks=review.peeks,
        runner_files=review.runner_files,
        imported=frozenset(reach.shared & change.paths),
        inert=review.inert | {edit.path for edit in edits if edit.cosmetic},
        grafts=review.grafts,
    )


def _is_code(dialect: Dialect, change: Change, path: str) -> bool:
    trees = change.before, change.after
    return path.endswith(dialect.suffixes) and any(dialect.role(path, tree) for tree in trees if path in tree)


def _tests(
    change: Change, reach: Reach, before: Stage, after: Stage
) -> tuple[list[Test], list[Test], list[str]]:
    old_tests: list[Test] = []
    new_tests: list[Test] = []
    unread, room = [], MAX_UNTOUCHED_TESTS
    for path in sorted(reach.edits):
        old, new = reach.tests(path)
        if path not in change.paths:
            if len(old) > room:
                unread += [id_of(path, unit) for unit in old]
                continue
            room -= len(old)
        old_tests += before.tests(path, old)
        new_tests += after.tests(path, new)
    return old_tests, new_tests, unread


def _affected(edit: Edit, module: Module, changed: Sequence[Unit]) -> list[Unit]:
    """The source's units that changed, and those that read a value which did."""
    tables = {unit.name for unit in (*edit.removed, *edit.added) if unit.kind is Kind.VALUE}
    readers = (unit for unit in module.units if unit.kind is Kind.FUNCTION and mentions(unit, tables))
    return [unit for unit in dict.fromkeys([*changed, *readers]) if not edit.is_test_code(unit)]


def _gone_and_new(edits: Sequence[Edit]) -> tuple[frozenset[str], frozenset[str]]:
    """A top-level name that only moved is in both."""
    gone: set[Symbol] = set()
    new: set[Symbol] = set()
    for edit in edits:
        old_names, new_names = set(_symbols(edit, edit.old)), set(_symbols(edit, edit.new))
        gone |= old_names - new_names
        new |= new_names - old_names

    return own_names(gone, new), own_names(new, gone)


def _symbols(edit: Edit, module: Module) -> Iterator[Symbol]:
    if module.root:
        folder, file = posixpath.split(posixpath.splitext(edit.path)[0])
        yield "", posixpath.basename(folder) if file in ("index", "mod") else file
    for unit in module.units:
        if unit.name and unit.kind is not Kind.IMPORT and not edit.is_test_code(unit):
            yield unit.owner, unit.name


def _source_had(dialect: Dialect, change: Change, literal: Term, near: str) -> bool:
    tree = change.before
    return any(
        surveying.may_hold(unit.text, literal) and literal in atoms(unit.term)
        for path in surveying.old_files_near(change, near)
        if path.endswith(dialect.suffixes) and dialect.role(path, tree) is Role.SOURCE
        for unit in module_at(dialect, tree, path).units
        if not unit.testing and unit.kind is not Kind.TEST
    )
