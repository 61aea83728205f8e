"""What a guard is given, and where the daemon calls it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from raebyes.wire import Finding
from raebyes_adapters.model import Event, Reply
from raebyesd.ledger.journal import Entry
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.presence import Presence
from raebyesd.workspace.watcher import Watcher

# Takes a request's JSON, to be checked with `msgspec.convert`, and gives the result.
Operation = Callable[[Any, Job], object]
_Request = TypeVar("_Request")


def typed(
    kind: type[_Request], named: Mapping[str, Callable[[_Request, Job], object]]
) -> dict[str, Operation]:
    """Operations whose requests are all checked against one type."""

    def checking(operation: Callable[[_Request, Job], object]) -> Operation:
        return lambda arguments, job: operation(msgspec.convert(arguments, kind), job)

    return {name: checking(each) for name, each in named.items()}


@dataclass(frozen=True)
class Context:
    keeper: Keeper
    bench: Bench
    watcher: Watcher
    presence: Presence
    closing: threading.Event


class Guard:
    """Each method does nothing until a guard has a use for it.

    Any thread may call one, often with `keeper.lock` held. So a guard that has a lock of its own never
    calls the keeper or the journal while it holds that.
    """

    def refusal(self, event: Event) -> Reply | None:
        """Before a tool call. The first refusal is the hook's reply, and the call does not happen."""

    def objection(self, event: Event) -> Reply | None:
        """Before an edit that no guard refused. It is given after any denial of a shortcut, in one reply."""

    def observe(self, event: Event) -> Reply | None:
        """Every event that was not refused. What the guards have to tell is added to the reply."""

    def noted(self, entry: Entry) -> None:
        """Every new entry of the journal."""

    def settle(self) -> None:
        """Before a verdict looks at the tree."""

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        """For a verdict. An `unchanged` turn has no tallies, and only a stop hook names the agent."""
        return []

    def awaiting(self) -> list[Finding]:
        """What `status` lists and `approve` can take, besides the verdict's findings."""
        return []

    def status(self) -> Mapping[str, Any]:
        """This guard's fields of `Status`."""
        return {}

    def operations(self) -> Mapping[str, Operation]:
        return {}

    def close(self) -> None:
        """The daemon is ending."""
