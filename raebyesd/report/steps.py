"""One turn, as the page tells it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.ledger import story
from raebyesd.ledger.journal import Entry
from raebyesd.ledger.story import Turn
from raebyesd.report import discretion

MOST_OF_A_KIND = 30


@dataclass(frozen=True)
class Step:
    entry: Entry
    text: str
    # A finding is shown where the turn first has it, and only named after that.
    findings: list[Finding]
    repeated: str


def kept(turn: Turn) -> list[Entry]:
    """The first and the last of each kind."""
    half, numbers = MOST_OF_A_KIND // 2, set[int]()
    for kind in {each.kind for each in turn.entries} - {"turn"}:
        entries = turn.of_kind(kind)
        numbers.update(each.number for each in (*entries[:half], *entries[-half:]))
    return [each for each in turn.entries if each.number in numbers]


def steps(turn: Turn, *, commands: bool) -> Iterator[Step]:
    seen: set[str] = set()
    for entry in kept(turn):
        found = story.findings_of(entry)
        repeated = words.some({each.code for each in found if each.id in seen and each.level != "note"})
        fresh = [each for each in found if each.id not in seen]
        yield Step(entry, _text(entry, fresh, commands), fresh, repeated)
        seen.update(each.id for each in found)


def _text(entry: Entry, shown: list[Finding], commands: bool) -> str:
    if entry.kind == "tool" and entry.data.get("command"):
        wrote = f" (wrote {words.some(entry.data['paths'])})" if entry.data.get("paths") else ""
        failed = " (failed)" if entry.data.get("failed") else ""
        return discretion.command(entry.data["command"], whole=commands) + failed + wrote
    if entry.kind == "run":
        line = shlex.join(entry.data["command"])
        return entry.summary.replace(line, discretion.command(line, whole=commands))
    return (
        "" if any(each.message.lower() == entry.summary.lower() for each in shown) else story.headline(entry)
    )


def flags(turn: Turn) -> list[str]:
    """What went wrong on the way, whatever the verdict."""
    raised = {
        "breach": turn.of_kind("breach"),
        "breaker": any(each.data.get("state") == "OPEN" for each in turn.of_kind("breaker")),
        f"held {turn.holds}\N{MULTIPLICATION SIGN}": turn.holds,
        "denied": turn.of_kind("denial"),
    }
    return [name for name, on in raised.items() if on]
