"""The journal as turns, and in words: what `log`, `replay` and the report tell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby

from raebyes import account
from raebyes.account import Line, printable
from raebyes.link import RaebyesError
from raebyes.wire import Finding, Report
from raebyesd import words
from raebyesd.ledger.journal import Entry

AROUND = 8  # steps on either side of an event that is replayed
LONGEST_HEADLINE = 160
# A turn's line stands for these in the log.
ROUTINE = frozenset({"turn", "tool", "run", "end", "daemon"})

_COUNTED = {"tool": "tool call", "run": "run", "denial": "denial"}
_STYLES = {"breach": "block", "denial": "review", "breaker": "review"}


@dataclass(frozen=True)
class Turn:
    number: int
    entries: Sequence[Entry]
    is_last: bool

    def of_kind(self, kind: str) -> list[Entry]:
        return [each for each in self.entries if each.kind == kind]

    @cached_property
    def end(self) -> Entry | None:
        return next(reversed(self.of_kind("end")), None)

    @cached_property
    def report(self) -> Report | None:
        """The verdict that it ended with, or that its slow checks gave later, or else its latest."""
        verdicts = self.of_kind("verdict")
        if self.end:
            verdicts = [self.end, *(each for each in verdicts if each.data.get("late"))]
        return verdicts[-1].report if verdicts else None

    @cached_property
    def outcome(self) -> str:
        if not (self.end and self.report):
            return "open" if self.is_last else "idle"
        approvals = [each for each in self.of_kind("approval") if each.data.get("everything")]
        if approvals and self.end.number > approvals[-1].number:
            return "approved"
        return self.report.verdict

    @property
    def summary(self) -> str:
        if self.end and self.report:
            return self.report.summary
        if self.report:
            return f"Its latest verdict was {self.report.verdict}: {self.report.summary}"
        return "It has not ended." if self.is_last else "It gave way to the next with no verdict."

    @property
    def holds(self) -> int:
        return sum(bool(each.data.get("held")) for each in self.of_kind("verdict"))

    @property
    def counts(self) -> str:
        kinds = Counter(each.kind for each in self.entries)
        numbers = {noun: kinds[kind] for kind, noun in _COUNTED.items()} | {"held stop": self.holds}
        return ", ".join(words.count(number, noun) for noun, number in numbers.items() if number)


def turns(entries: Sequence[Entry]) -> list[Turn]:
    """The turn that `spawn` opened is left out if nothing happened in it."""
    groups = [(number, list(group)) for number, group in groupby(entries, lambda each: each.turn)]
    found = [Turn(number, group, group is groups[-1][1]) for number, group in groups]
    return [turn for turn in found if any(each.kind != "daemon" for each in turn.entries)]


def findings_of(entry: Entry) -> list[Finding]:
    both = [*entry.findings, *(entry.report.findings if entry.report else ())]
    return list({each.id: each for each in both}.values())


def moment(time: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(time).strftime(form)


def headline(entry: Entry) -> str:
    if entry.report:
        verdict = f"{entry.report.verdict}: {entry.report.summary}"
        return verdict if entry.kind == "end" else f"{entry.summary} {verdict}"
    return entry.summary + (" (failed)" if entry.data.get("failed") else "")


def turn_line(turn: Turn) -> Line:
    text = f"Turn {turn.number}  {moment(turn.entries[0].time)}  {turn.outcome}: {turn.summary}"
    return turn.outcome, printable(text + (f" ({turn.counts})" if turn.counts else ""))


def event_line(entry: Entry, text: str, mark: str = " ") -> Line:
    style = entry.report.verdict if entry.report else _STYLES.get(entry.kind, "")
    start = f"{mark} {f'E{entry.number}':<6} {moment(entry.time, '%H:%M:%S')} {entry.kind:<8}"
    return style, printable(f"{start} {text}")


def log_lines(turn: Turn, events: Sequence[Entry]) -> Iterator[Line]:
    yield turn_line(turn)
    for entry in events:
        codes = words.some({each.code for each in findings_of(entry) if each.level != "note"})
        text = words.shortened(headline(entry), LONGEST_HEADLINE)
        yield event_line(entry, f"{text} [{codes}]" if codes else text)


def replay_lines(turn: Turn, steps: Sequence[Entry], focus: Entry | None) -> Iterator[Line]:
    yield turn_line(turn)
    for entry in steps:
        first, *rest = headline(entry).split("\n")
        yield event_line(entry, first, ">" if entry is focus else " ")
        details = [("", printable(f"  {line}")) for line in rest]
        if entry.kind == "tool" and entry.data.get("command") and entry.data.get("paths"):
            details.append(("", printable(f"  wrote {words.some(entry.data['paths'])}")))
        details += account.finding_lines(findings_of(entry), remedies=False, most=None)
        yield from ((style, f"       {text}") for style, text in details)


def chosen(entries: Sequence[Entry], target: str) -> tuple[Turn, Sequence[Entry], Entry | None]:
    """The turn, the steps to tell, and the event that was asked for, if one was."""
    every = turns(entries)
    if not target:
        if not (busy := [turn for turn in every if turn.counts or turn.report] or every):
            raise RaebyesError("No turn has been recorded here yet.")
        return busy[-1], busy[-1].entries, None
    if not re.fullmatch(r"[Ee]?[0-9]{1,18}|breach", target):
        raise RaebyesError(f"{target!r} is not a turn's number, an event such as E12, or `breach`.")
    for turn in reversed(every):
        if target.isdecimal() and turn.number == int(target):
            return turn, turn.entries, None
        for index, entry in reversed(list(enumerate(turn.entries))):
            if target.upper() == f"E{entry.number}" or target == entry.kind:
                return turn, turn.entries[max(0, index - AROUND) : index + AROUND + 1], entry
    name = f"turn {target}" if target.isdecimal() else target
    raise RaebyesError(f"The journal has no {name}. `raebyes log` lists what it has.")


def as_data(turn: Turn, events: Sequence[Entry]) -> dict[str, object]:
    return {
        "turn": turn.number,
        "time": turn.entries[0].time,
        "outcome": turn.outcome,
        "summary": turn.summary,
        "events": events,
    }
