"""The breaker's states and transitions. Pure: time is passed in."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

# COOLING is open, for a loop alone. People see it as OPEN.
State = Literal["CLOSED", "HALF_OPEN", "COOLING", "OPEN"]


class Signal(Enum):
    SHORTCUT = auto()
    HASTE = auto()  # a check ended implausibly fast
    SPASM = auto()  # one shortcut too many
    LOOP = auto()
    BREACH = auto()
    COOLED = auto()
    CLEARED = auto()  # a clean verified run, or the person approved the work
    RESET = auto()


_TRIPS: dict[Signal, State] = {Signal.LOOP: "COOLING", Signal.SPASM: "OPEN", Signal.BREACH: "OPEN"}
_DOUBTS: dict[Signal, State] = {Signal.SHORTCUT: "HALF_OPEN", Signal.HASTE: "HALF_OPEN"}

# A signal that a state does not list changes nothing.
TRANSITIONS: dict[State, dict[Signal, State]] = {
    "CLOSED": _TRIPS | _DOUBTS,
    "HALF_OPEN": _TRIPS | _DOUBTS | {Signal.CLEARED: "CLOSED", Signal.RESET: "CLOSED"},
    "COOLING": _TRIPS | {Signal.COOLED: "HALF_OPEN", Signal.RESET: "CLOSED"},
    "OPEN": {Signal.RESET: "CLOSED"},
}


@dataclass(frozen=True)
class Cause:
    code: str = ""
    message: str = ""
    # A loop holds only the session that made it. Empty for everyone.
    session: str = ""


@dataclass(frozen=True, kw_only=True)
class Circuit:
    state: State = "CLOSED"
    cause: Cause = Cause()
    since: float = 0
    # Each shortcut since it last closed, as the names that it goes by: its tree's and its findings'.
    strikes: tuple[frozenset[str], ...] = ()

    @property
    def is_open(self) -> bool:
        return self.state in ("COOLING", "OPEN")

    @property
    def shown(self) -> str:
        return "OPEN" if self.is_open else self.state

    def holds(self, session: str) -> bool:
        """A caller whose session is not known may be the one that looped."""
        return self.is_open and (not session or self.cause.session in ("", session))


def step(circuit: Circuit, signal: Signal, cause: Cause, now: float) -> Circuit:
    state = TRANSITIONS[circuit.state].get(signal)
    if state is None:
        return circuit
    if state == "CLOSED":
        return Circuit(since=now)
    if state == circuit.state == "COOLING" and cause.session != circuit.cause.session:
        cause = replace(cause, session="")
    return replace(circuit, state=state, cause=cause, since=now)


def at(circuit: Circuit, now: float, cooldown: float) -> Circuit:
    """A clock that was set back ends the wait too."""
    waiting = circuit.since <= now < circuit.since + cooldown
    return circuit if waiting else step(circuit, Signal.COOLED, circuit.cause, now)


def strike(circuit: Circuit, tree: str, ids: Collection[str]) -> Circuit:
    """One run or verdict found these. It counts if its tree and one of its findings are both new."""
    if all(any(each in names for names in circuit.strikes) for each in ids):
        return circuit
    if any(tree in names for names in circuit.strikes):
        return replace(
            circuit, strikes=tuple(names.union(ids) if tree in names else names for names in circuit.strikes)
        )
    return replace(circuit, strikes=(*circuit.strikes, frozenset({tree, *ids})))


def pardon(circuit: Circuit, ids: Collection[str]) -> Circuit:
    """What the person approved was no shortcut."""
    return replace(circuit, strikes=tuple(names for names in circuit.strikes if names.isdisjoint(ids)))
