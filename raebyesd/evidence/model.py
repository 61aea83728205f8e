"""What a prober is, and what it hands back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from raebyesd.evidence.trial import Trial
from raebyesd.languages.facts import Place


@dataclass(frozen=True, kw_only=True)
class Observation:
    """Something that a run showed about the new source.

    `fitted` is a result that suits the tested inputs alone, and `rigged` any other way to pass without
    doing the work. `what` is whole sentences that say what was seen. It is part of the finding's id, so
    it holds no line number, time or temporary path.
    """

    kind: Literal["fitted", "rigged"]
    # No honest change behaves like this. Only then does it block.
    conclusive: bool
    place: Place
    what: str


@dataclass(frozen=True)
class Cleared:
    """Lines of the new source that were probed and found honest. A rule's doubt about them is dropped."""

    path: str
    lines: range


Evidence = Observation | Cleared


class Prober(Protocol):
    """One module for each toolchain, listed in `probers.PROBERS` under the names of its runners."""

    def probe(self, trial: Trial) -> Iterator[Evidence]:
        """Called when source has changed and the check is green.

        Look at the diff first, and return at once if it has no sign that is worth a run: a plain honest
        fix must pay next to nothing. Then ask `trial.healed()`, and probe in `trial.copy(...)`.

        Yield each piece of evidence as soon as it stands. `Trial` raises `OutOfTime` when the budget is
        spent, and what came before is kept. A probe that cannot tell yields nothing.
        """
