"""Events as plain lines, the same for a live run and a replay. No text in them can move the cursor."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from raebyes import account
from raebyes.account import MOST_COLUMNS, Line, printable
from raebyes_agent import events
from raebyes_agent.events import Event
from raebyes_agent.runs import PASSING

MOST_LINES = 12  # of a refusal or a failure

_NO_FAULT_OF_THE_CHANGE = {"ERR_UNVERIFIED_TURN", "ERR_PREEXISTING_FAILURE"}
_DIFF_STYLES = {"+": "new", "-": "old", "@": "remedy"}


def lines(event: Event, *, whole: bool = False) -> Iterator[Line]:
    """With `whole`, reasoning and all that the model was told are there too."""
    match event:
        case events.Opened():
            resumes = f", resuming {event.resumes}" if event.resumes else ""
            yield from _text(
                "", f"{event.run}: {event.model} on {event.server}, {event.context} tokens{resumes}"
            )
        case events.Briefed() if whole:
            yield from _text("", event.text, "  system: ")
        case events.Asked():
            yield from _text("", event.text, "> ")
        case events.Moved():
            yield "remedy", event.phase
        case events.Replied():
            yield from _text("", "\n".join(event.repairs), "  note: ")
            yield from _text("", event.message.reasoning if whole else "", "  thinks: ")
            yield from _text("", event.message.content, "  says: ")
        case events.Called():
            yield "", printable(f"  {call_line(event)}")
        case events.Returned():
            if whole or event.outcome != "done":
                style = "" if event.outcome == "done" else "review"
                text = event.text if whole else event.text.partition("\n<untrusted-")[0]
                yield from _text(style, text, f"    {event.outcome}: ", None if whole else MOST_LINES)
            yield from diff_lines(event.diff if whole else "", "    ")
        case events.Told():
            yield from _text("review", event.text, f"  {event.gate}: ", None if whole else MOST_LINES)
        case events.Noted():
            yield from _text("", event.text, "  ")
        case events.Compacted():
            yield "", f"  A summary replaced {event.dropped} messages."
        case events.Ended():
            actions = f"{event.actions} action{'s' * (event.actions != 1)}"
            spent = f"{actions}, {event.tokens:,} tokens, {event.seconds:.1f} s"
            yield "", f"The turn is over ({event.ending}): {spent}."
            yield from account.report_lines(event.report) if whole else ()
        case events.Applied() | events.Reverted():
            yield from _text("", f"{type(event).__name__} {', '.join(event.paths)}.")


def call_line(call: events.Called) -> str:
    patch = str(call.arguments.get("patch", ""))
    files = [line.partition("File:")[2].strip() for line in patch.split("\n") if line.startswith("*** ")]
    said = ", ".join(filter(None, files)) or json.dumps(call.arguments, ensure_ascii=False)
    return f"{call.tool} {said}"[:MOST_COLUMNS]


def diff_lines(diff: str, indent: str = "") -> Iterator[Line]:
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        yield _DIFF_STYLES.get(line[:1], ""), indent + printable(line.removesuffix("\r"))


def _text(style: str, text: str, label: str = "", most: int | None = None) -> Iterator[Line]:
    """Every line stands off the margin, so that none can pass for a verdict."""
    found = text.strip().splitlines()
    for number, line in enumerate(found[:most]):
        yield style, (" " * len(label) if number else label) + printable(line)
    if most and len(found) > most:
        yield style, f"{' ' * len(label)}... and {len(found) - most} more lines"


def conclusion(facts: Mapping[str, Any]) -> Iterator[Line]:
    yield from _text("", facts["answer"], "Answer: ")
    yield from diff_lines(facts["diff"])


def whereabouts(facts: Mapping[str, Any]) -> Iterator[Line]:
    run = facts["run"]
    if commit := facts.get("commit"):
        yield "", f"{run} is applied, and committed as {commit[:12]}{', and pushed' * facts['pushed']}."
    elif facts["applied"]:
        yield "", f"{run} is applied. `raebyes agent runs revert {run}` takes it out."
    elif facts["paths"] and facts["verdict"] in PASSING:
        yield "", f"{run} is not in your tree. `raebyes agent runs apply {run}` applies it."
    else:
        state = "is not in your tree" if facts["paths"] else "changed no file"
        yield "", f"{run} {state}. `raebyes agent --resume {run}` goes on with it."
        blocks = {each["code"] for each in facts["findings"] if each["level"] == "block"}
        if facts["paths"] and blocks <= _NO_FAULT_OF_THE_CHANGE:
            yield "", f"To take it as it is, at the root: `raebyes agent runs show {run} --patch | git apply`"


def table(rows: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    yield (
        "",
        f"{'RUN':<10}{'WHEN':<18}{'VERDICT':<12}{'FILES':<13}TASK" if rows else "There are no runs here.",
    )
    for row in rows:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(row["time"]))
        count = f"{len(row['paths'])}{', applied' * row['applied']}"
        about = " ".join(row["task"].split())[:60] or row["summary"]
        yield "", printable(f"{row['run']:<10}{when:<18}{row['verdict']:<12}{count:<13}{about}")
