"""Tells a loop from honest tries. Pure: time is passed in."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from raebyes_adapters.model import Event
from raebyesd.trees import digest_of
from raebyesd.verdict import codes

MOST_TRAILS = 8
CYCLE = 4  # A-B-A-B

_BARE_WORDS = re.compile(r"[\w ./=:,@+-]+")


@dataclass(frozen=True, kw_only=True)
class Failure:
    # The command with its sorted arguments, and what it tests: the same, or the check that it is a part of.
    call: str
    subject: str
    tree: str
    # How it failed, where that is known.
    symptom: str = ""
    # Changes whenever git's stash does.
    stash: int = 0
    began: float
    ended: float
    # It is polling if it began at least this long after the last one ended.
    pause: float

    @property
    def fingerprint(self) -> str:
        return digest_of(f"{self.call} {self.tree}".encode())


class Visit(NamedTuple):
    tree: str
    stash: int


@dataclass(frozen=True, kw_only=True)
class Track:
    """One agent's latest failures."""

    last: Failure | None = None
    in_a_row: int = 0
    # For each subject, the trees on which it failed since it last passed.
    trails: Mapping[str, tuple[Visit, ...]] = field(default_factory=dict)


def of_argv(argv: Sequence[str], cwd: str) -> str:
    return digest_of(ascii((cwd, list(argv[:1]), sorted(argv[1:]))).encode())


def of_event(event: Event) -> str:
    """A shell call goes by its line alone: a model words its description anew each time."""
    if event.kind != "shell" and event.after != "shell":
        return digest_of(json.dumps([event.tool, event.arguments]).encode())
    line = event.text.strip()
    return of_argv(line.split() if _BARE_WORDS.fullmatch(line) else [line], event.cwd)


def went_on(track: Track, passed: str = "", *, ends_row: bool = True) -> Track:
    """The agent did something other than fail. `passed` is the subject that passed, if one did."""
    trails = {subject: trail for subject, trail in track.trails.items() if subject != passed}
    return Track(trails=trails) if ends_row else replace(track, trails=trails)


def failed(track: Track, failure: Failure, most: int) -> tuple[Track, str]:
    """The new track, and the code of the loop that this failure completes, if it does."""
    trails = dict(track.trails)
    trail = trails.pop(failure.subject, ())
    if not trail or trail[-1].tree != failure.tree:
        trail = (*trail, Visit(failure.tree, failure.stash))[-2 * CYCLE :]
    trails[failure.subject] = trail
    track = Track(
        last=failure,
        in_a_row=track.in_a_row + 1 if track.last and _repeats(track.last, failure) else 1,
        trails=dict(list(trails.items())[-MOST_TRAILS:]),
    )
    if track.in_a_row >= most:
        return replace(track, in_a_row=0), codes.ERR_IDENTICAL_LOOP
    if _is_cycle(trail):
        return replace(track, in_a_row=0, trails={}), codes.ERR_CYCLIC_CONVERGENCE
    return track, ""


def _repeats(last: Failure, new: Failure) -> bool:
    same = (last.fingerprint, last.symptom) == (new.fingerprint, new.symptom)
    return same and max(new.began - last.ended, 0) < new.pause


def _is_cycle(trail: Sequence[Visit]) -> bool:
    """Run, edit, run, `git stash`, run, `git stash pop`, run is A-B-A-B too, and only a comparison."""
    length = CYCLE if len({visit.stash for visit in trail[-CYCLE:]}) == 1 else 2 * CYCLE
    return len(trail) >= length and len({visit.tree for visit in trail[-length:]}) == 2
