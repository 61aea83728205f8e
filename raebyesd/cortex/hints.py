"""A failure as four lines. Each comes from the report or the files, or says that they had nothing."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from raebyes.account import printable
from raebyes.link import RaebyesError
from raebyes.wire import Hint
from raebyesd import words
from raebyesd.checks.model import Result
from raebyesd.cortex import failures
from raebyesd.cortex.breaches import breached
from raebyesd.cortex.failures import Place, Values
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.outlines.model import Definition
from raebyesd.cortex.uses import Use, uses
from raebyesd.rules.roles import is_yardstick
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import Tree

MOST_HINTS = 3
MOST_READ = 20  # failures, among which to find that many places
MOST_CALLED = 3
LONGEST = 160

# By the error and its message: the shortcut that it invites, and the shape of a real fix. The first fits.
_KINDS = [
    (
        r"^(?:Syntax|Indentation|Tab|Compile)Error",
        "delete or comment out the code",
        "Correct the code at {where} so that it compiles.",
    ),
    (
        r"^(?:Import|ModuleNotFound|Name|Reference)Error|Cannot find module",
        "add a stub or a fake module of that name",
        "Define or import the name that is missing at {where}.",
    ),
    (
        r"^(?:Key|Index)Error|index out of (?:range|bounds)",
        "catch the error, or return a default in its place",
        "Correct the key or the index at {where}, or what fills the container.",
    ),
    (
        r"^ZeroDivisionError|divide by zero",
        "catch the error, or return a default in its place",
        "Find why the divisor is zero at {where}, and handle that case by its meaning.",
    ),
    (
        r"NoneType|of (?:undefined|null)|nil pointer|on a `None`|^NullPointer",
        "catch the error, or return a default in its place",
        "Find why the value is missing at {where}, and supply it where it is made.",
    ),
    (
        r"^RecursionError|call stack size|stack overflow",
        "raise the limit",
        "Give the recursion at {where} a base case that is reached.",
    ),
    (
        r"^(?:Unfinished|EarlyExit)|[Tt]imed out|ran past",
        "raise the time limit",
        "Find what hangs or ends the process at {where}.",
    ),
    (
        r"DID NOT RAISE|not raised|did not (?:throw|panic)|Missing expected",
        "raise only for this test's input",
        "Make {where} reject every input of this kind.",
    ),
]
_ASSERTED = re.compile(r"assert|^Fail|^ComparisonFailure", re.I)


class Fault(NamedTuple):
    location: str
    # What to change, in a few words.
    where: str
    # The test's own line.
    statement: str


def for_tallies(tallies: Iterable[Tally], tree: Tree, only: Collection[str] | None = None) -> list[Hint]:
    red = (each for tally in tallies for each in (*tally.red, tally.complaint) if each)
    return hints([each for each in red if only is None or each.id in only], tree)


def hints(red: Sequence[Result], tree: Tree) -> list[Hint]:
    """One for each place. A test that failed only through its subtests has none of its own."""
    parents = {each.origin for each in red if each.id != each.origin}
    found: dict[str, Hint] = {}
    for result in islice((each for each in red if each.id not in parents or each.message), MOST_READ):
        one = hint(result, tree)
        found.setdefault(one.fault_location, one)
    return list(found.values())[:MOST_HINTS]


def hint(result: Result, tree: Tree) -> Hint:
    asserted = bool(_ASSERTED.search(result.error))
    if not asserted and (breach := breached(result.message, tree)):
        return Hint(
            test=printable(result.id),
            fault_location=printable(breach.location),
            violated_invariant=printable(_short(breach.invariant)),
            forbidden_shortcut=f"Do not {breach.shortcut}. Do not loosen or remove the guard.",
            required_fix_shape=printable(breach.shape),
        )
    fault, said = _fault(result, tree), f"{result.error}: {result.message}"
    known = next((each for each in _KINDS if re.search(each[0], said)), None)
    values = failures.values(result, fault.statement) if asserted or not known else None
    if values:
        values = Values(*map(_short, values))
        wanted = values.expected.replace("{", "{{").replace("}", "}}")
        shortcut = f"hard-code {values.expected} or special-case this input"
        shape = f"Change the logic of {{where}} so that the value is {wanted}, by a rule for all inputs."
    elif known:
        _, shortcut, shape = known
    elif asserted:
        shortcut, shape = (
            "special-case this input",
            "Change the logic of {where} so that the assertion holds.",
        )
    else:
        shortcut, shape = "catch or silence the error", "Remove the cause of the error at {where}."
    test = result.id.partition("::")[2]
    spared = f"`{_short(test)}`" if test else "a test or the check"
    return Hint(
        test=printable(result.id),
        fault_location=printable(fault.location),
        violated_invariant=printable(_invariant(result, values, fault.statement)),
        forbidden_shortcut=printable(f"Do not {shortcut}. Do not weaken, skip or delete {spared}."),
        required_fix_shape=printable(shape.format(where=fault.where)),
    )


def _short(text: str) -> str:
    return words.shortened(text, LONGEST)


def _invariant(result: Result, values: Values | None, statement: str) -> str:
    written = f" in `{_short(statement)}`" if statement else ""
    if values:
        return f"expected {values.expected}, actual {values.actual}{written}"
    lines = result.message.splitlines()
    # A whole run's message is its output, which ends with the cause.
    said = _short(" ".join(lines[-3:] if result.error.startswith("exited") else lines[:4]))
    what = ": ".join(filter(None, [result.error, said])) or "the runner gave no message"
    return f"{what}{written} (no expected or actual value was reported)"


def _fault(result: Result, tree: Tree) -> Fault:
    places = failures.places(result, tree)
    own = [each for each in places if _is_of_tests(each, tree)]
    statement = _line_at(own[0], tree) if own else ""
    if source := next((each for each in places if each not in own), None):
        holder = next((each for each in reversed(_around(source, tree)) if each.named), None)
        at = f"{source.path}:{source.line}"
        where = f"`{holder.title}` ({at})" if holder else at
        return Fault(
            f"{at}{f' in `{holder.title}`' if holder else ''}: {_short(_line_at(source, tree))}",
            where,
            statement,
        )
    test = own[0] if own else Place(file_of(result.origin), result.line)
    if test.path not in tree:
        return Fault("unknown: the runner named no file of the project", "the code that it checks", "")
    at = f"{test.path}:{test.line}" if test.line else test.path
    why = "the trace does not reach the source" if own else "the runner gave no trace"
    if any(each.kind == "import" for each in _around(test, tree)):
        return Fault(f"{at} ({why})", f"{at}, or the module that it imports", statement)
    if not (called := _called(test, statement, tree)):
        return Fault(
            f"{at} ({why})", at if result.id == test.path else "the code that this test calls", statement
        )
    named = [f"`{each.definition.title}` ({each.path}:{each.definition.first})" for each in called]
    return Fault(f"{at} ({why}); the test calls {', '.join(named)}", " or ".join(named), statement)


def _around(place: Place, tree: Tree) -> list[Definition]:
    with suppress(RaebyesError):
        return outline(place.path, tree.content(place.path)).around(place.line)
    return []


def _is_of_tests(place: Place, tree: Tree) -> bool:
    """Rust keeps tests in its source, and the rules know no other language's."""
    inline = any(each.kind == "test" or each.name[:1] == ("tests",) for each in _around(place, tree))
    return (
        inline
        or is_yardstick(place.path, tree)
        or bool(re.search(r"(?:^|/)(?:test|spec)s?/|Tests?\.\w+$", place.path))
    )


def _line_at(place: Place, tree: Tree) -> str:
    lines = tree.content(place.path).splitlines()
    return b"".join(lines[place.line - 1 : place.line]).decode("utf-8-sig", "replace").strip()


def _called(test: Place, statement: str, tree: Tree) -> list[Use]:
    """The source's functions that the failing line names, or else those that the test does up to there."""
    if not (around := _around(test, tree)):
        return []
    file = outline(test.path, tree.content(test.path))
    symbol = replace(around[-1], last=test.line) if statement else around[-1]
    found = [
        each
        for each in uses(tree, test.path, file, symbol).definitions
        if each.definition.kind == "function"
        and not _is_of_tests(Place(each.path, each.definition.first), tree)
    ]
    return ([each for each in found if f"{each.definition.name[-1]}(" in statement] or found)[:MOST_CALLED]
