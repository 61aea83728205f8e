"""A breach of `enforced` as a hint. No trace leads to the function, which had returned by then."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from raebyes import judging
from raebyesd.languages import contracts
from raebyesd.languages.contracts.model import Contract
from raebyesd.trees import Tree

_LINE = re.compile(r"RAEBYES (ERR_\w+) \[(.+?)\] (.+)")
# The shortcut that a breach invites, and the shape of a real fix.
_ADVICE = {
    judging.ERR_ZERO_VARIANCE: ("add noise to the result", "Make {where} compute each value from its input."),
    judging.ERR_NOT_FINITE: (
        "replace, clip or drop the value",
        "Find the first step in {where} that overflows or has no answer, and correct that step.",
    ),
    judging.ERR_TOO_FAST: ("add a delay", "Make {where} do the whole computation."),
    judging.ERR_MISSING_FIELD: ("return a made-up array", "Make {where} compute that field and return it."),
    judging.ERR_BROKEN_INVARIANT: (
        "adjust the result after it is computed",
        "Change the logic of {where} so that the invariant holds for all inputs.",
    ),
}


class Breached(NamedTuple):
    location: str
    invariant: str
    shortcut: str
    shape: str


def breached(message: str, tree: Tree) -> Breached | None:
    """The first breach that a failure's message tells of."""
    found = _LINE.search(message)
    if not found or found[1] not in _ADVICE:
        return None
    code, name, said = found.groups()
    shortcut, shape = _ADVICE[code]
    guards = [f"`{each.function}` ({each.place.path}:{each.place.line})" for each in _guards(name, tree)]
    where = " or ".join(guards) or f"the code behind `{name}`"
    location = f"the result of {where}" + (f", enforced as `{name}`" if guards else "")
    return Breached(location, f"{code}: {said}", shortcut, shape.format(where=where))


def _guards(name: str, tree: Tree) -> Iterator[Contract]:
    """None for a solver's check, or where only running would give the id."""
    for path in sorted(tree.entries):
        if path.endswith(contracts.CODE) and contracts.mentions(tree, path, b"enforced"):
            reading = contracts.read(path, tree)
            yield from (
                each for each in (reading.contracts if reading else ()) if each.settings.get("id") == name
            )
