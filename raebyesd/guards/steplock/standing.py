"""Where a round stands. The files decide that, however they were written."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from raebyesd.guards.steplock import table
from raebyesd.guards.steplock.table import MOST_ADDED, Move, Phase
from raebyesd.guards.steplock.touches import Touch, key_of
from raebyesd.turns.state import Round


@dataclass(frozen=True)
class Standing:
    round: Round
    # Since the turn began.
    touched: Mapping[str, Touch]

    @cached_property
    def pending(self) -> dict[str, Touch]:
        """What has changed since the last run."""
        return {key: each for key, each in self.touched.items() if self.round.settled.get(key) != each.digest}

    @cached_property
    def phase(self) -> Phase:
        if not self.round.open:
            return Phase.READY
        return Phase.SLICED if self.round.open.isdisjoint(self.pending) else Phase.PATCHED

    @cached_property
    def moves(self) -> dict[str, Move]:
        """A new class is one addition, whatever it holds."""
        new = {key for key, each in self.pending.items() if each.added and key not in self.round.settled}
        moves, count = {}, 0
        for key, touch in self.pending.items():
            holders = (key_of(touch.path, touch.name[:size]) for size in range(1, len(touch.name)))
            if key in self.round.open:
                moves[key] = Move.PATCH
            elif key not in new:
                moves[key] = Move.PATCH_OTHER
            elif touch.name and new.isdisjoint(holders):
                count += 1
                moves[key] = Move.ADD if count <= MOST_ADDED else Move.ADD_MORE
            else:
                moves[key] = Move.ADD
        return moves

    @cached_property
    def strays(self) -> dict[str, Touch]:
        return {
            key: self.pending[key] for key, move in self.moves.items() if not table.after(self.phase, move)
        }

    def sliced(self, keys: Collection[str]) -> Round | None:
        """After a slice that shows these symbols. None if that is not legal now."""
        again = not self.pending.keys().isdisjoint(keys) or self.round.open >= set(keys)
        if not table.after(self.phase, Move.RESLICE if again else Move.SLICE):
            return None
        return Round(open={*keys, *(self.round.open if again else ())}, settled=self.round.settled)

    def ran(self, move: Move) -> Round:
        """No run settles a stray."""
        legal = {key: each.digest for key, each in self.pending.items() if key not in self.strays}
        closed = table.after(self.phase, move) is Phase.READY
        return Round(open=set() if closed else self.round.open, settled=self.round.settled | legal)
