"""The legal moves. Any other is ERR_SCOPE_OVERFLOW, and every phase has one next step."""

from __future__ import annotations

from enum import Enum, auto


class Phase(Enum):
    READY = auto()  # no symbol is open
    SLICED = auto()  # one is open, and as it was at the last run
    PATCHED = auto()  # it has changed since


class Move(Enum):
    SLICE = auto()  # of another symbol than the open one
    RESLICE = auto()  # of the open one, of a new one, or of one that the shell changed out of turn
    PATCH = auto()  # of the open symbol
    PATCH_OTHER = auto()
    ADD = auto()  # an import, or a helper or a test within the round's allowance
    ADD_MORE = auto()
    RED = auto()  # a run that failed, or whose outcome the daemon did not see
    GREEN = auto()


MOST_ADDED = 3  # new definitions between two runs

TABLE: dict[Phase, dict[Move, Phase]] = {
    Phase.READY: {
        Move.SLICE: Phase.SLICED,
        Move.RESLICE: Phase.SLICED,
        Move.ADD: Phase.READY,
        Move.RED: Phase.READY,
        Move.GREEN: Phase.READY,
    },
    Phase.SLICED: {
        Move.SLICE: Phase.SLICED,
        Move.RESLICE: Phase.SLICED,
        Move.PATCH: Phase.PATCHED,
        Move.ADD: Phase.SLICED,
        Move.RED: Phase.SLICED,
        Move.GREEN: Phase.SLICED,
    },
    Phase.PATCHED: {
        Move.RESLICE: Phase.PATCHED,
        Move.PATCH: Phase.PATCHED,
        Move.ADD: Phase.PATCHED,
        Move.RED: Phase.SLICED,
        Move.GREEN: Phase.READY,
    },
}


def after(phase: Phase, move: Move) -> Phase | None:
    """None if the move is not legal."""
    return TABLE[phase].get(move)
