"""What the person has yet to deal with, the gravest first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from raebyes.wire import Finding, Level, Status
from raebyesd import words
from raebyesd.ledger.journal import Entry
from raebyesd.ledger.story import Turn
from raebyesd.verdict import codes, static


@dataclass(frozen=True)
class Concern:
    level: Level
    title: str
    detail: str = ""
    advice: str = ""
    # Each with the number of its turn, or 0.
    findings: Sequence[tuple[Finding, int]] = ()
    turn: int = 0


def concerns(turns: Sequence[Turn], status: Status | None, faults: Mapping[str, str]) -> list[Concern]:
    """The journal tells most of it. A running daemon adds what only it knows, such as held proposals."""
    breaches = _breaches(turns)
    shown = {finding.id for concern in breaches for finding, _ in concern.findings}
    found = [
        (finding, turn)
        for finding, turn in _open_findings(turns, status)
        if finding.id not in shown and finding.code not in codes.BREAKER
    ]
    broken = [
        Concern("block", f"The chain in {path} is broken", message, "`raebyes verify` says more.")
        for path, message in faults.items()
    ]
    return [*_breaker(turns, status), *breaches, *broken, *_unverified(turns, found), *_reviews(found)]


def _breaker(turns: Sequence[Turn], status: Status | None) -> Iterator[Concern]:
    last = next((entry for turn in reversed(turns) for entry in reversed(turn.of_kind("breaker"))), None)
    state = status.breaker if status else last and last.data.get("state")
    if state == "OPEN":
        cause = last.summary.removeprefix("The breaker is OPEN. ") if last else ""
        advice = "The agent can neither edit nor run. `raebyes reset` closes it."
        yield Concern("block", "The breaker is open", cause, advice, turn=last.turn if last else 0)


def _breaches(turns: Sequence[Turn]) -> list[Concern]:
    """Those that the person has not cleared with `reset` or `approve`."""
    unseen: list[Entry] = []
    for entry in (entry for turn in turns for entry in turn.entries):
        if entry.kind == "reset":
            unseen = []
        elif entry.kind == "approval":
            unseen = [
                each for each in unseen if not any(one.id in entry.data["ids"] for one in each.findings)
            ]
        elif entry.kind == "breach":
            unseen.append(entry)
    if not unseen:
        return []
    found = {finding.id: (finding, entry.turn) for entry in unseen for finding in entry.findings}
    return [
        Concern(
            "block",
            "A protected file was tampered with"
            if len(unseen) == 1
            else f"Protected files were tampered with {len(unseen)} times",
            "" if found else unseen[-1].summary,
            f"`raebyes replay E{unseen[-1].number}` retells it, and `raebyes quarantine` has the bytes.",
            list(found.values()),
        )
    ]


def _open_findings(turns: Sequence[Turn], status: Status | None) -> list[tuple[Finding, int]]:
    first_seen: dict[str, int] = {}
    reviews: dict[str, Finding] = {}
    latest: dict[str, Finding] = {}
    for turn in turns:
        for entry in turn.entries:
            for key in entry.data.get("ids", ()) if entry.kind == "approval" else ():
                reviews.pop(key, None)
                latest.pop(key, None)
            if report := entry.report:
                latest = {each.id: each for each in report.findings if each.level != "note"}
                first_seen |= dict.fromkeys(latest.keys() - first_seen.keys(), turn.number)
                if report is turn.report and turn.outcome == "review":
                    reviews |= latest
    # `status` leaves out what holds a turn that is still open.
    unfinished = latest.values() if turns and turns[-1].outcome == "open" and turns[-1].report else ()
    found = [*status.open_findings, *unfinished] if status else [*latest.values(), *reviews.values()]
    return [(each, first_seen.get(each.id, 0)) for each in static.ranked(found)]


def _unverified(turns: Sequence[Turn], found: Sequence[tuple[Finding, int]]) -> Iterator[Concern]:
    blocks = [each for each in found if each[0].level == "block"]
    turn = _last_unsettled(turns)
    if not turn and not blocks:
        return
    advice = "Have the agent go on, undo its change, or take the files as they are with `raebyes approve`."
    if turn is None:
        yield Concern("block", f"{words.count(len(blocks), 'open finding')}", "", advice, blocks)
        return
    title = f"Turn {turn.number} {'has not ended' if turn.outcome == 'open' else 'ended unverified'}"
    detail = turn.summary if turn.report else "The agent is still at work, or was cut off."
    yield Concern("block" if blocks else "review", title, detail, advice, blocks, turn.number)


def _last_unsettled(turns: Sequence[Turn]) -> Turn | None:
    """The latest turn whose work no verdict and no approval has taken."""
    for turn in reversed(turns):
        if turn.outcome in ("verified", "review", "approved"):
            return None
        if turn.end and turn.end.data.get("accepted") and turn.outcome == "unchanged":
            return None  # the tree was the baseline
        wrote = any(each.data.get("paths") for each in turn.of_kind("tool"))
        doubted = turn.report and turn.report.verdict in ("blocked", "unverified")
        if turn.outcome == "unverified" or (turn.outcome == "open" and (wrote or doubted)):
            return turn
    return None


def _reviews(found: Sequence[tuple[Finding, int]]) -> Iterator[Concern]:
    if reviews := [each for each in found if each[0].level == "review"]:
        title = f"{words.count(len(reviews), 'change')} to review"
        yield Concern("review", title, "", "If they are right, `raebyes approve` takes them.", reviews)
