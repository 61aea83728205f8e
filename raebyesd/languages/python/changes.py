"""The facts about the Python in one change."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from raebyesd.languages import surveying
from raebyesd.languages.facts import Function, Role, Setting, Survey, Test
from raebyesd.languages.python.collection import Case, cases
from raebyesd.languages.python.commands import command_settings, test_commands
from raebyesd.languages.python.config import options_in
from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.functions import function
from raebyesd.languages.python.hooks import hook_settings
from raebyesd.languages.python.layout import named_like_tests, role
from raebyesd.languages.python.modules import Chunk, Module, bound_by, module_at, unnested
from raebyesd.languages.python.options import Selection
from raebyesd.languages.python.peeks import peeks
from raebyesd.languages.python.reach import Key, Reach, reaches
from raebyesd.languages.python.rehearsal import Stage
from raebyesd.languages.python.symbols import gone_and_new
from raebyesd.languages.surveying import MAX_UNTOUCHED_TESTS
from raebyesd.languages.terms import Term, atoms
from raebyesd.trees import Change


def survey(whole: Change) -> Survey:
    edits = [Edit.of(whole, path) for path in sorted(whole.paths) if path.endswith(".py")]
    faults = {edit.path: fault for edit in edits if (fault := edit.fault(whole))}
    change = surveying.without(whole, faults)
    edits = [edit for edit in edits if edit.path not in faults]
    source = [edit for edit in edits if _is_source(change, edit.path)]
    former_tests = any(edit.removed for edit in edits if edit not in source)
    tests = [edit for edit in edits if edit not in source or (former_tests and "def test" in edit.new.text)]
    found, imported = reaches(change, tests)
    wanted, unread = _within_budget(change, found)
    before, after = Stage(change.before), Stage(change.after)
    gone, new = gone_and_new(source)
    runner_files = frozenset(path for path in whole.paths if _configures(whole, path))
    old_tests = before.tests(_cases(before, wanted, {}))
    new_tests = after.tests(_cases(after, wanted, {edit.path: edit for edit in tests}))
    old_functions = [f for e in source for f in _functions(before, e.path, e.old, e.removed, e.added)]
    new_functions = [f for e in source for f in _functions(after, e.path, e.new, e.added, e.removed)]
    refused = before.refused | after.refused
    return Survey(
        faults=[*faults.values(), *refused.values()],
        old_tests=[test for test in old_tests if test.id not in refused],
        new_tests=new_tests,
        unread_tests=unread,
        tests_naming=partial(_tests_naming, after),
        old_tests_naming=partial(_tests_naming, before),
        source_had=partial(_source_had, change),
        old_functions=old_functions,
        new_functions=new_functions,
        gone_names=gone,
        renamed=surveying.renamed(gone, new),
        settings=list(dict.fromkeys(_settings(change, edits, runner_files))),
        peeks=[peek for edit in source for peek in peeks(change, edit)],
        runner_files=runner_files,
        imported=frozenset(imported),
        inert=frozenset(edit.path for edit in edits if edit.cosmetic),
    )


def _is_source(change: Change, path: str) -> bool:
    return all(role(path, tree) is Role.SOURCE for tree in (change.before, change.after) if path in tree)


def _within_budget(change: Change, found: Mapping[str, Reach]) -> tuple[dict[str, set[Key]], list[str]]:
    wanted, unread, room = {}, [], MAX_UNTOUCHED_TESTS
    for path, reach in sorted(found.items()):
        keys = reach.wanted()
        if path not in change.paths:
            tests = [c for c in reach.edit.old.flat if reach.is_test(c) and _is_wanted(keys, c, inherit=True)]
            if len(tests) > room:
                unread += ["::".join((path, *chunk.owner, chunk.name)) for chunk in tests]
                continue
            room -= len(tests)
        wanted[path] = keys
    return wanted, unread


def _is_wanted(keys: set[Key], chunk: Chunk, inherit: bool = False) -> bool:
    if inherit and chunk.owner and ((), chunk.owner[0]) in keys:
        return True
    if chunk.kind:
        return (chunk.owner, chunk.name) in keys
    return any((each.owner, each.name) in keys for each in chunk.definitions)


def _cases(stage: Stage, wanted: Mapping[str, set[Key]], edits: Mapping[str, Edit]) -> Iterator[Case]:
    for path, keys in wanted.items():
        if keys:
            yield from cases(
                stage.world, path, partial(_is_wanted, keys), partial(_is_stray, edits.get(path))
            )


def _is_stray(edit: Edit | None, chunk: Chunk) -> bool:
    """A new function that nothing calls, in a file that lost one."""
    if not edit or not edit.removed or chunk not in edit.added:
        return False
    return len(re.findall(rf"\b{chunk.name}\b", edit.new.text)) == 1 and not re.match("set|tear", chunk.name)


def _tests_naming(stage: Stage, words: Collection[str]) -> Sequence[Test]:
    tree = stage.world.tree
    found: list[Case] = []
    for path in named_like_tests(tree):
        if any(word.encode() in tree.content(path) for word in words) and role(path, tree) is Role.TESTS:
            keys = _naming(module_at(tree, path), set(words))
            found += cases(stage.world, path, partial(_is_wanted, keys), lambda _: False)
        if len(found) > MAX_UNTOUCHED_TESTS:
            break
    return stage.tests(case for case in found[:MAX_UNTOUCHED_TESTS] if not case.hidden)


def _source_had(change: Change, literal: Term, near: str) -> bool:
    tree = change.before
    return any(
        surveying.may_hold(chunk.text, literal) and literal in atoms(chunk.block)
        for path in surveying.old_files_near(change, near)
        if path.endswith(".py") and role(path, tree) is Role.SOURCE
        for chunk in module_at(tree, path).flat
    )


def _naming(module: Module, words: set[str]) -> set[Key]:
    """The definitions that mention one of the words, or a helper that does."""
    helpers = {c.name for c in module.flat if c.kind == "def" and not words.isdisjoint(c.words)}
    words = words | {name for name in helpers if not name.startswith(("test", "setUp"))}
    return {(c.owner, c.name) for c in module.flat if c.kind == "def" and not words.isdisjoint(c.words)}


def _functions(
    stage: Stage, path: str, module: Module, changed: Sequence[Chunk], rivals: Sequence[Chunk]
) -> Iterator[Function]:
    """Those that changed, and those that read a table that did."""
    statements = (s for chunk in (*changed, *rivals) if not chunk.kind for s in unnested(chunk.block))
    tables = {name for s in statements if s.op == "assign" and s.args[0].op == "dict" for name in bound_by(s)}
    readers = [chunk for chunk in module.flat if not tables.isdisjoint(chunk.words)] if tables else []
    for outer in dict.fromkeys([*changed, *readers]):
        for chunk in outer.definitions:
            if chunk.kind == "def" and not chunk.broken:
                try:
                    yield function(stage.world, path, module, chunk)
                except RecursionError:
                    stage.refuse(f"{path}::{chunk.name}", path, chunk)


def _configures(change: Change, path: str) -> bool:
    old, new = ((options_in(t, path), test_commands(t, path)) for t in (change.before, change.after))
    return old != new


def _settings(change: Change, edits: Sequence[Edit], runner_files: Collection[str]) -> Iterator[Setting]:
    folders = set()
    # A file that still exists is the better place to point at.
    for path in sorted(runner_files, key=lambda each: (options_in(change.after, each) is None, each)):
        yield from command_settings(change, path)
        differs = options_in(change.before, path) != options_in(change.after, path)
        if differs and (folder := posixpath.dirname(path)) not in folders:
            folders.add(folder)
            yield from Selection(change, path).of_options()
    moved = frozenset(chunk.block for edit in edits for chunk in edit.removed)
    for edit in edits:
        yield from hook_settings(change, edit, moved)
        # Options that change are judged above, with the marks that the new tree has.
        if edit.added and not folders and role(edit.path, change.after) is Role.TESTS:
            yield from Selection(change, edit.path).of_marks()
