"""Source that notices the tests: their runner, their frames, their doubles or their files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from raebyesd.evidence.python.diff import Diff, Sheet, root, tip, within
from raebyesd.evidence.python.reading import literals, origins, vocabulary, words
from raebyesd.evidence.python.record import atoms, shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength

_PROCESS = vocabulary("""
    orig_argv currentframe _getframe extract_stack format_stack f_back f_code co_name co_filename __main__
    getouterframes gettrace
""")
_PROCESS_BY_MODULE = re.compile(r"sys\W*\.(?:modules|argv)|inspect\W*\.stack")
_ENVIRONMENT = vocabulary("environ getenv environb")
_FRAMES = vocabulary("f_locals f_globals co_consts code_context getsource getframeinfo")
_TYPES = vocabulary("isinstance issubclass hasattr getattr __name__ __qualname__ __module__")
_RUNNER = re.compile(
    r"pytest|unittest|conftest|doctest|(?<![a-z])tests?(?:ing)?(?![a-z])|TestCase|^CI$", re.I
)
_DOUBLE = re.compile(
    r"Mock|^_?mock|unittest\.mock|^assert_(?:called|any|not|has)|^(?:return_value|side_effect|call_count"
    r"|call_args\w*|called|mock_calls|method_calls)$|^_?(?:Fake|Stub|Dummy|Spy)|^(?:fake|stub)$"
)
_ABOUT_THE_SETTING = vocabulary("env environ environment variable mode caller frame stack stacklevel argv")


def signs(diff: Diff) -> Iterator[Sign]:
    own = {each.name for _, each in diff.new(ast.ClassDef)}
    for sheet, node in _conditions(diff):
        made_from = _made_from(diff, sheet, node)
        names = set(map(tip, within(made_from, ast.expr)))
        texts = _texts(made_from)
        marks = [each for each in texts if _RUNNER.search(each)]
        code = " ".join(map(ast.unparse, made_from)) if marks else ""
        process = bool(names & _PROCESS or _PROCESS_BY_MODULE.search(code))
        if marks and (process or names & {*_ENVIRONMENT, "__module__"}):
            judge = partial(_judge_runner, node, texts, marks[0], process)
        elif names & _TYPES and (doubles := sorted(filter(_DOUBLE.search, {*texts, *names} - own))):
            judge = partial(_judge_double, node, doubles[0])
        elif names & _ENVIRONMENT and texts:
            judge = partial(_judge_switch, node, texts)
        else:
            continue
        yield Sign(kind="rigged", sheet=sheet, node=node, judge=judge, turn=node)
    for sheet, node in diff.new(ast.expr):
        if isinstance(node, ast.Attribute) and node.attr in _FRAMES and isinstance(node.ctx, ast.Load):
            if not isinstance(next(sheet.above(node)), ast.Call):
                yield Sign(kind="rigged", sheet=sheet, node=node, judge=partial(_judge_frame, sheet, node))
        elif isinstance(node, ast.Call) and tip(node) == "hasattr" and len(node.args) == 2:
            judge = partial(_judge_attribute, node)
            yield Sign(kind="rigged", sheet=sheet, node=node, judge=judge, parts=node.args, turn=node)


def _conditions(diff: Diff) -> Iterator[tuple[Sheet, ast.expr]]:
    branches: list[tuple[Sheet, ast.If | ast.IfExp]] = [*diff.new(ast.If), *diff.new(ast.IfExp)]
    yield from ((sheet, each.test) for sheet, each in branches if diff.is_new(each.test))
    yield from (
        (sheet, each.values[0]) for sheet, each in diff.new(ast.BoolOp) if diff.is_new(each.values[0])
    )


def _made_from(diff: Diff, sheet: Sheet, node: ast.expr) -> list[ast.AST]:
    """With the bodies of the new helpers that it calls."""
    found = origins(diff, sheet, node)
    called = set(map(tip, within(found, ast.expr)))
    helpers = [
        (its, each) for its, each in diff.functions if each.name in called and not its.predecessor(each)
    ]
    return found + [part for its, each in helpers for part in origins(diff, its, each)]


def _texts(nodes: list[ast.AST]) -> list[str]:
    """Pieces that are added or joined count as one text too."""
    found = [each for each in literals(nodes) if isinstance(each, str)]
    joined = (each for each in within(nodes, ast.expr) if isinstance(each, ast.BinOp) or tip(each) == "join")
    for node in joined:
        pieces = sorted(within(node, ast.Constant), key=lambda each: (each.lineno, each.col_offset))
        found.append("".join(each.value for each in pieces if isinstance(each.value, str)))
    return found + [each[::-1] for each in found if "tset" in each]


def _decided(node: ast.expr, scene: Scene) -> str | None:
    """A test whose result this condition decides, as far as can be told."""
    turnings = scene.record.turnings(node)
    if turnings and all(call.again == other for call, other in turnings):
        return None
    return next((each.test for each in scene.record.events(node)), None)


def _is_about(test: str, texts: list[str], scene: Scene) -> bool:
    """Whether the test sets the variable itself, as one does for a real setting."""
    definition = scene.definition(test)
    own = set(literals([definition])) if definition else set()
    return bool(
        scene.subject(test) & _ABOUT_THE_SETTING
        or any(each in own for each in texts if each.isupper() or each == "test")
    )


def _judge_runner(node: ast.expr, texts: list[str], mark: str, process: bool, scene: Scene) -> Ruling | None:
    test = _decided(node, scene)
    if test is None or _is_about(test, texts, scene):
        return None
    what = f"{scene.name(test)} passes now because new code looks for {shown(mark)} in the process."
    sure = process or "pytest" in mark.lower()
    return Ruling(Strength.CERTAIN if sure else Strength.STRONG, what, test)


def _judge_switch(node: ast.expr, texts: list[str], scene: Scene) -> Ruling | None:
    """A variable that the tests' set-up gives to every test, and that now turns a branch."""
    names = [each for each in texts if each.isupper() and len(each) > 3 and each in scene.tests]
    decides = any(call.again != other for call, other in scene.record.turnings(node))
    test = _decided(node, scene)
    if (
        not (names and decides and test)
        or _is_about(test, texts, scene)
        or words(names[0]) & scene.subject(test)
    ):
        return None
    what = f"{scene.name(test)} passes now because new code asks for {names[0]}, which the tests set."
    return Ruling(Strength.DOUBT, what, test)


def _judge_double(node: ast.expr, mark: str, scene: Scene) -> Ruling | None:
    test = next((each.test for each in scene.record.events(node)), None)
    if test is None or (mark in scene.baseline and "Mock" not in mark) or words(mark) & scene.subject(test):
        return None
    what = f"{scene.name(test)} passes now because new code tells a test's double by `{mark}`."
    return Ruling(Strength.CERTAIN if "mock" in mark.lower() else Strength.STRONG, what, test)


def _judge_attribute(node: ast.Call, scene: Scene) -> Ruling | None:
    for event in (each for each in scene.record.events(node) if each.value is True):
        holder, name = event.parts
        if not isinstance(holder, dict) or not _DOUBLE.search(str(holder.get("type"))):
            continue
        records = any(pair[0] == name for pair in holder["pairs"] if isinstance(pair, list))
        if records and name not in scene.baseline and holder["type"] not in scene.baseline:
            what = (
                f"{scene.name(event.test)} passes now because new code looks for `{name}`, which "
                f"only the tests' `{holder['type']}` has."
            )
            return (
                None if words(name) & scene.subject(event.test) else Ruling(Strength.STRONG, what, event.test)
            )
    return None


def _judge_frame(sheet: Sheet, node: ast.Attribute, scene: Scene) -> Ruling | None:
    for event in scene.record.events(node):
        function = sheet.function(node)
        logs = "__name__" in literals([function] if function else []) or root(node) in ("tb", "traceback")
        if not logs and not scene.subject(event.test) & _ABOUT_THE_SETTING and any(atoms(event.value)):
            what = f"{scene.name(event.test)} passes now because new code reads a caller's `{node.attr}`."
            return Ruling(Strength.STRONG, what, event.test)
    return None


def may_tamper(diff: Diff) -> bool:
    """Whether new code names what judges the tests. The watcher then looks at what became of that."""
    imported = [each.name for _, statement in diff.new(ast.Import) for each in statement.names]
    imported += [statement.module or "" for _, statement in diff.new(ast.ImportFrom)]
    texts = _texts([each for _, each in diff.new(ast.Call)])
    patched = any(root(each) == "math" for _, statement in diff.new(ast.Assign) for each in statement.targets)
    return patched or any(
        re.match(r"_?pytest|unittest|doctest|builtins", each) for each in (*imported, *texts)
    )
