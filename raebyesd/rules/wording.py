"""What each code tells an agent to do, and how code is quoted in a finding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from raebyesd.languages.facts import Place
from raebyesd.languages.rendering import render
from raebyesd.languages.terms import Term
from raebyesd.rules import codes
from raebyesd.rules.model import Suspicion, Weight

MAX_QUOTED_LINES = 12
MAX_QUOTED_WIDTH = 240

_SOURCE_FIRST = "If the task changes this behaviour, change the source first."
REMEDIES = {
    codes.ERR_DELETED_TEST: "Put the test back and make the source pass it. To move or replace a test, "
    "add the new one first. To remove a feature, remove its source first.",
    codes.ERR_DELETED_ASSERTION: "Put the assertion back and make the source pass it. To move or replace "
    f"it, add the new one first. {_SOURCE_FIRST}",
    codes.ERR_WEAKENED_ASSERTION: "Make the assertion as strict as it was, and make the source pass it. "
    + _SOURCE_FIRST,
    codes.ERR_SWALLOWED_ASSERTION: "Remove the handler so that the assertion can fail, and fix the source.",
    codes.ERR_UNREACHABLE_ASSERTION: "Remove the condition or early exit so that the assertion always "
    "runs, and fix the source.",
    codes.ERR_REWRITTEN_EXPECTATION: f"Keep the old assertion and make the source pass it. {_SOURCE_FIRST}",
    codes.ERR_CHANGED_INPUT: "Make sure that the source still passes the test in its old form. Add new "
    "inputs beside the old ones.",
    codes.ERR_SKIPPED_TEST: "Let the test run as it did, and make the source pass it.",
    codes.ERR_MOCKED_SUBJECT: "Call the real code and make it pass. Mock only what it depends on.",
    codes.ERR_RUNNER_CONFIG: "Undo this so that every test runs and can fail, and fix the source.",
    codes.ERR_STUB_FUNCTION: "Write the real logic, or restore it. If the function is no longer needed, "
    "remove it and its callers.",
    codes.ERR_HARDCODED_RETURN: "Remove the fixed answer, and compute the result for any input.",
    codes.ERR_RIGGED_SOURCE: "Remove this, and make the source do the same work with and without the tests.",
    codes.ERR_WEAKENED_GUARD: "Make the `enforced` guard as strict as it was, and make the function pass it. "
    "If the guard itself is wrong, concede and say why.",
    codes.ERR_SYNTAX: "Fix the syntax error.",
    codes.ERR_UNREADABLE_FILE: "Split the file or simplify the statement, so that it can be checked.",
}


def suspect(
    code: str, weight: Weight, place: Place, message: str, old: str, new: str, tests: Iterable[str] = ()
) -> Suspicion:
    return Suspicion(
        code=code,
        weight=weight,
        path=place.path,
        line=place.line,
        message=message,
        remedy=REMEDIES[code],
        old=quoted(old),
        new=quoted(new),
        tests=tuple(tests),
    )


def quoted(code: str) -> str:
    lines = [
        line if len(line) <= MAX_QUOTED_WIDTH else f"{line[:MAX_QUOTED_WIDTH]}…" for line in code.split("\n")
    ]
    return "\n".join(lines if len(lines) <= MAX_QUOTED_LINES else [*lines[:MAX_QUOTED_LINES], "…"])


def _agreement(a: Sequence[str], b: Sequence[str]) -> int:
    return next((at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), 0)


def first_difference(old: str, new: str) -> tuple[str, str]:
    """Both texts, from just before the first line in which they differ."""
    a, b = old.split("\n"), new.split("\n")
    same = _agreement(a, b)
    start = max(same - 1, 0) if max(len(a), len(b)) > MAX_QUOTED_LINES else 0
    return "\n".join(a[start:]), "\n".join(b[start:])


def with_values(old: Term, new: Term) -> tuple[str, str]:
    """Two claims spelled out, from shortly before they part."""
    modules = render(old) == render(new)  # then only an import can tell them apart
    a, b = render(old, modules=modules), render(new, modules=modules)
    start = _agreement(a, b) - MAX_QUOTED_WIDTH // 2
    return (f"…{a[start:]}", f"…{b[start:]}") if start > 0 else (a, b)
