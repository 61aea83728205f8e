"""Every step of a run. The live view, the trace, the model's history and the report all come from these.

Text in them is the model's or the repository's: whoever shows it must escape it.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

from raebyes.wire import Report
from raebyes_agent.models.model import Channel, Message, Usage

VERSION = 1

Phase = Literal["TRIAGE", "LOCALIZE", "PLAN", "PATCH", "VERIFY", "DIAGNOSE"]
Gate = Literal["unusable", "plan", "self-check", "stuck", "held", "supervisor"]
Ending = Literal["answered", "conceded", "interrupted", "budget", "stuck", "halted", "error"]


class Step(Struct, kw_only=True, tag_field="event", tag=str.lower):
    at: float = field(default_factory=time.time)


class Opened(Step, kw_only=True):
    """The first line of a trace."""

    version: int = VERSION
    run: str
    root: str
    model: str
    server: str
    context: int
    guarded: bool
    resumes: str = ""


class Briefed(Step, kw_only=True):
    """The system message, which stays the same for the whole run."""

    text: str


class Asked(Step, kw_only=True):
    """The person's task. It opens a turn."""

    text: str


class Moved(Step, kw_only=True):
    phase: Phase


class Delta(Step, kw_only=True):
    """A piece of a reply as it streams. `restart` voids those before it. Not in the trace."""

    channel: Channel
    text: str


class Progress(Step, kw_only=True):
    """What the run is waiting for. Not in the trace."""

    text: str


class Replied(Step, kw_only=True):
    """A whole reply, which stands in for the deltas before it."""

    message: Message
    usage: Usage
    repairs: tuple[str, ...] = ()


class Called(Step, kw_only=True):
    """A call begins. `arguments` is empty if they could not be read. A `Returned` follows."""

    id: str
    tool: str
    arguments: dict[str, Any]


class Returned(Step, kw_only=True):
    """What the model is told of a call. A refused call did nothing."""

    id: str
    tool: str
    outcome: Literal["done", "failed", "refused"]
    text: str
    diff: str = ""  # what the call changed


class Told(Step, kw_only=True):
    """A gate's message to the model."""

    gate: Gate
    text: str


class Noted(Step, kw_only=True):
    """A message to the person."""

    text: str


class Compacted(Step, kw_only=True):
    """`summary` takes the place of the first `dropped` messages after the system message."""

    summary: str
    dropped: int
    usage: Usage = Usage()


class File(Struct, frozen=True):
    mode: int  # git's
    digest: str  # names the content in the run's folder


class Changed(Step, kw_only=True):
    """All that the run has changed so far: each path before and after, with None for no file."""

    files: dict[str, tuple[File | None, File | None]]
    tree_hash: str


class Judged(Step, kw_only=True):
    """The supervisor's verdict, when the model wanted to stop. If `held`, the model goes on."""

    report: Report
    held: bool


class Ended(Step, kw_only=True):
    """The end of a turn, with what it spent. `cause` says why, unless the model answered."""

    ending: Ending
    report: Report
    answer: str = ""
    cause: str = ""
    actions: int = 0
    tokens: int = 0
    seconds: float = 0


class Applied(Step, kw_only=True):
    """The changes so far are in the person's tree."""

    paths: list[str]


class Reverted(Step, kw_only=True):
    paths: list[str]


Event = (
    Opened
    | Briefed
    | Asked
    | Moved
    | Delta
    | Progress
    | Replied
    | Called
    | Returned
    | Told
    | Noted
    | Compacted
    | Changed
    | Judged
    | Ended
    | Applied
    | Reverted
)
LIVE_ONLY = (Delta, Progress)

OnEvent = Callable[[Event], None]
