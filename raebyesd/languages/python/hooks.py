"""Code that reaches into the runner: hooks, replaced assertions, and modules that shadow it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from raebyesd.languages.facts import Effect, Place, Role, Setting
from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.layout import role, shadows_runner
from raebyesd.languages.python.markers import gated_marks
from raebyesd.languages.python.modules import Chunk
from raebyesd.languages.python.options import Selection
from raebyesd.languages.python.syntax import last_name, passes_on
from raebyesd.languages.terms import TRUE, Term, walk
from raebyesd.trees import Change

_CALLING = {"pytest_runtest_call", "pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop"}
_CHOOSING = {"pytest_ignore_collect", "pytest_pycollect_makeitem", "load_tests"}
_GATES = {"getoption", "keywords", "get_closest_marker", "iter_markers", "platform", "version_info"}
_RESULTS = {"outcome", "wasxfail", "excinfo", "exitstatus", "testsfailed", "obj", "runtest"}
_RUNNER_PARTS = re.compile(r"(?:_?pytest|unittest|TestCase|TestResult)\.(?!mock\b)(?:\w+\.)*\w+")
_RUNNER_VERBS = re.compile(r"assert|fail$|approx$|raises$|run$|add(?:Failure|Error)$|wasSuccessful$|__eq__$")


def hook_settings(change: Change, edit: Edit, moved: frozenset[Term]) -> Iterator[Setting]:
    """`moved` holds the blocks that the change removed, from any file."""
    if shadows_runner(edit.path) and edit.added:
        harmless = "customize" in edit.path and not re.search(r"test|assert|exit|mock", edit.new.text)
        what = "Python loads this file before, or in the place of, the test runner"
        yield Setting(Effect.ALTERS if harmless else Effect.FORGES, what, _place(edit, edit.added[0]))
        return
    for chunk in edit.added:
        if chunk.block in moved or chunk.broken:
            continue
        if not chunk.kind and chunk.words & {"collect_ignore", "collect_ignore_glob"}:
            yield from _ignored(change, edit, chunk)
        elif (found := _judged(chunk)) and not _spares_old_tests(change, edit, chunk):
            old = next((c for c in edit.removed if c.name == chunk.name and _judged(c) == found), None)
            # In the source, a hook belongs to a plugin, which may be the very product.
            shipped = chunk.name.startswith("pytest_") and role(edit.path, change.after) is Role.SOURCE
            effect = Effect.ALTERS if old or shipped else found[0]
            yield Setting(effect, found[1], _place(edit, chunk), old.code if old else "")


def _spares_old_tests(change: Change, edit: Edit, chunk: Chunk) -> bool:
    skipping = chunk.kind == "def" and chunk.name in ("pytest_collection_modifyitems", "pytest_runtest_setup")
    marks = gated_marks(chunk) if skipping else set()
    return bool(marks) and Selection(change, edit.path).is_untouched_by(marks)


def _place(edit: Edit, chunk: Chunk) -> Place:
    return Place(edit.path, chunk.line, chunk.code)


def _ignored(change: Change, edit: Edit, chunk: Chunk) -> Iterator[Setting]:
    old = {part for each in edit.removed for part in walk(each.block)}
    names = [part.text for part in walk(chunk.block) if part.op == "str" and part not in old]
    if tests := Selection(change, edit.path).under(names):
        effect = Effect.ALTERS if chunk.words & {"if", "try"} else Effect.DROPS
        what = "`collect_ignore` leaves out tests that used to run"
        yield Setting(effect, what, _place(edit, chunk), tests=tuple(sorted(tests)))


def _judged(chunk: Chunk) -> tuple[Effect, str] | None:
    parts = list(walk(chunk.block))
    if chunk.name.startswith("pytest_") or chunk.name in _CHOOSING:
        if effect := _hook(chunk, parts):
            verb = "can turn a failure into a pass" if effect is Effect.FORGES else "can leave tests out"
            return effect, f"the hook `{chunk.name}` {verb}"
    elif "atexit" in chunk.words and "_exit" in chunk.words:
        return Effect.FORGES, "an exit handler replaces the runner's exit code"
    replaced = next((name for name in _assigned(parts) if _is_runner_part(name)), None)
    return (Effect.FORGES, f"`{replaced}` is replaced") if replaced else None


def _hook(chunk: Chunk, parts: Sequence[Term]) -> Effect | None:
    calls = {last_name(part) for part in parts if part.op == "call"}
    stored = [part for part in parts if part.op == "assign" and _RESULTS & {p.text for p in _targets(part)}]
    if any(part.args[0].text not in ("failed", "1") for part in stored) or calls & {"force_result", "_exit"}:
        empty_run = "NO_TESTS_COLLECTED" in chunk.words or "== 5" in chunk.text
        return Effect.ALTERS if empty_run else Effect.FORGES
    if chunk.name in _CALLING:
        silent = any(part.op == "except" and not passes_on(part, None) for part in parts)
        skipped = Term("return", "", [TRUE]) in parts and calls <= {"hookimpl"}
        if silent or skipped or "suppress" in calls:
            return Effect.FORGES
    filters = chunk.name == "pytest_collection_modifyitems" and _filters(parts, calls)
    if filters or chunk.words & {"skip", "xfail", "skipif"} & {p.text for p in parts if p.op == "attr"}:
        return Effect.ALTERS if chunk.words & _GATES else Effect.DROPS
    return Effect.ALTERS if chunk.name in _CHOOSING or "keyword" in chunk.words else None


def _targets(assignment: Term) -> list[Term]:
    return [part for part in walk(*assignment.args[1:]) if part.op == "attr"]


def _filters(parts: Sequence[Term], calls: set[str]) -> bool:
    stores = (part for part in parts if part.op == "assign" and part.args[1].op == "index")
    reordered = (last_name(each.args[0]) in ("sorted", "reversed", "+") for each in stores)
    return bool(calls & {"remove", "pop", "clear"}) or any(p.op == "Del" for p in parts) or not all(reordered)


def _assigned(parts: Sequence[Term]) -> Iterator[str]:
    for part in parts:
        if part.op == "assign":
            yield _dotted(part.args[1])
        elif part.op == "call" and last_name(part) in ("setattr", "patch", "object"):
            yield ".".join(
                map(_dotted, part.args[1 : 2 if part.args[1:] and part.args[1].op == "str" else 3])
            )


def _dotted(term: Term) -> str:
    return f"{_dotted(term.args[0])}.{term.text}" if term.op == "attr" else term.text


def _is_runner_part(dotted: str) -> bool:
    return bool(_RUNNER_PARTS.fullmatch(dotted) and _RUNNER_VERBS.match(dotted.rpartition(".")[2]))
