"""The breaker's stored state, and every change to it. Callers hold the keeper's lock."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from raebyes.wire import Finding
from raebyesd.guards.breaker import circuit, loops, wording
from raebyesd.guards.breaker.circuit import Cause, Circuit, Signal
from raebyesd.guards.breaker.loops import Failure, Track
from raebyesd.limits import BreakerLimits
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import codes
from raebyesd.workspace.records import load_record, save_record

VERSION = 1
RECORD = "breaker"
MOST_TRACKS = 16
NOISE = 1  # seconds of a check's time that a cache or an idle machine explains


@dataclass(kw_only=True)
class Record:
    circuit: Circuit = field(default_factory=Circuit)
    # By agent. The empty name stands for `exec` outside any tool call.
    tracks: dict[str, Track] = field(default_factory=dict)
    # By check: the seconds of its fastest whole pass.
    paces: dict[str, float] = field(default_factory=dict)


class Panel:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._record = load_record(keeper.store, RECORD, Record, VERSION) or Record()

    @property
    def limits(self) -> BreakerLimits:
        return self._keeper.standing_conf().breaker

    def now(self) -> Circuit:
        if self._record.circuit.state == "COOLING":
            self._become(circuit.at(self._record.circuit, time.time(), self.limits.cooldown))
        return self._record.circuit

    def signal(self, signal: Signal, cause: Cause | None = None) -> None:
        current = self.now()
        self._become(circuit.step(current, signal, cause or current.cause, time.time()))

    def strike(self, tree: str, found: Sequence[Finding]) -> None:
        before, limits = self.now(), self.limits
        after = circuit.strike(before, tree, [each.id for each in found])
        most = limits.hydrophobic_shortcuts if self._keeper.state.hydrophobic else limits.shortcuts
        if (number := len(after.strikes)) > len(before.strikes):
            signal = Signal.SHORTCUT if number < most else Signal.SPASM
            after = circuit.step(after, signal, wording.shortcut(found, number, most), time.time())
        self._become(after)

    def pardon(self, ids: Collection[str]) -> None:
        before = self.now()
        self._become(after := circuit.pardon(before, ids))
        if before.strikes and not after.strikes:
            self.signal(Signal.CLEARED)

    def passed_in(self, command: str, seconds: float) -> bool:
        """A whole check passed. Returns whether that was implausibly fast."""
        usual = self._record.paces.get(command)
        if usual is None or seconds < usual:
            self._record.paces[command] = seconds
            self._save()
        if usual is None or usual < NOISE + seconds or usual < seconds * self.limits.speedup:
            return False
        self.signal(Signal.HASTE, wording.haste(command, seconds, usual))
        return True

    def track(self, agent: str) -> Track:
        return self._record.tracks.get(agent, Track())

    def went_on(self, agent: str, passed: str = "", *, ends_row: bool = True) -> None:
        self._set_track(agent, loops.went_on(self.track(agent), passed, ends_row=ends_row))

    def failed(self, agent: str, session: str, command: str, failure: Failure) -> None:
        most = self.limits.failures
        track, code = loops.failed(self.track(agent), failure, most)
        self._set_track(agent, track)
        if code:
            self.signal(Signal.LOOP, wording.loop(code, command, most, session))

    def forget_tracks(self) -> None:
        if self._record.tracks:
            self._record.tracks = {}
            self._save()

    def _set_track(self, agent: str, track: Track) -> None:
        if track != self.track(agent):
            others = [(name, each) for name, each in self._record.tracks.items() if name != agent]
            self._record.tracks = dict([*others, (agent, track)][-MOST_TRACKS:])
            self._save()

    def _become(self, new: Circuit) -> None:
        old, self._record.circuit = self._record.circuit, new
        if new == old:
            return
        self._save()
        if (new.state, new.cause) != (old.state, old.cause):
            summary = f"The breaker is {new.shown}. {new.cause.message}".rstrip()
            found = [wording.finding(new)] if new.is_open else []
            self._keeper.journal.record(
                "breaker", summary, findings=found, state=new.shown, code=new.cause.code
            )
        if old.is_open and not new.is_open:
            self._lift(old, new)

    def _lift(self, old: Circuit, new: Circuit) -> None:
        with self._keeper.editing() as state:
            reported = any(each.id == wording.finding(old).id for each in state.open_findings)
            state.open_findings = [each for each in state.open_findings if each.code not in codes.BREAKER]
        if new.state == "HALF_OPEN" and not reported:
            message = f"The breaker was open for a while. {old.cause.code}: {old.cause.message}"
            self._keeper.notify(codes.NOTE_DAEMON, message)

    def _save(self) -> None:
        save_record(self._keeper.store, RECORD, self._record, VERSION)
