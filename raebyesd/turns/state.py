"""What the daemon keeps across restarts. Trees are named by their hash, and lie in the store."""

from __future__ import annotations

from dataclasses import dataclass, field

from raebyes.wire import Finding, Report
from raebyesd.workspace.lineage import Mark
from raebyesd.workspace.records import load_record, save_record
from raebyesd.workspace.store import Store

VERSION = 1
RECORD = "state"


@dataclass(kw_only=True)
class Holds:
    """Of one session's stops in one turn."""

    count: int = 0
    futile: int = 0
    last_for: set[str] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class Round:
    """The step lock's. A symbol is `path::Class::name`."""

    # The symbols that a slice has opened.
    open: set[str] = field(default_factory=set)
    # Those that the turn has changed, each with its digest at the last run.
    settled: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Turn:
    number: int
    start: str
    open: bool = True
    # The tree at its end. What differs from that at the next prompt is the person's doing.
    end: str = ""
    # A `spawn` opened it, and no agent has shown itself since.
    idle: bool = False
    # The agent went on after a turn's end, with no word from the person.
    unprompted: bool = False
    # Processes of the agent's outlived it, so later changes are in doubt.
    lingering: bool = False
    concession: str = ""
    conceded_tree: str = ""
    holds: dict[str, Holds] = field(default_factory=dict)
    denied: set[str] = field(default_factory=set)
    ran: bool = False
    round: Round = field(default_factory=Round)


@dataclass(kw_only=True)
class State:
    baseline: str
    ignores: dict[str, str]
    # The repository when the baseline last took in other people's commits.
    mark: Mark
    turn: Turn
    # Clients' settings files that are outside the tree, as the person left them.
    settings: dict[str, bytes] = field(default_factory=dict)
    # Commits made in turns whose work is not in the baseline.
    unjudged: set[str] = field(default_factory=set)
    # As in `keeper.References`, from turns that have ended.
    rivals: dict[str, bytes | None] = field(default_factory=dict)
    hooks_seen: bool = False
    hydrophobic: bool = False
    cortex: bool = False
    wip: bool = False
    runs: int = 0
    proofs: list[str] = field(default_factory=list)
    # Tests that may fail, and findings that may stand.
    accepted: set[str] = field(default_factory=set)
    approved: set[str] = field(default_factory=set)
    # Findings that hold no stop again.
    excused: set[str] = field(default_factory=set)
    # From the last turn that ended without moving the baseline, and from those that ended `review`.
    open_findings: list[Finding] = field(default_factory=list)
    reviews: list[Finding] = field(default_factory=list)
    # For the next verdict that ends a turn.
    notices: list[Finding] = field(default_factory=list)
    last_verdict: Report | None = None
    # The sessions that worked on the last verdict's turn, and have not been told how it ended.
    untold: set[str] = field(default_factory=set)
    # A verdict that the person has not been shown yet.
    unseen: Report | None = None

    @property
    def at_rest(self) -> bool:
        """No agent is at work, and a hook will say so before one is. Background threads sleep meanwhile."""
        return self.hooks_seen and not self.turn.open and not self.turn.lingering

    @property
    def trees(self) -> set[str]:
        return {self.baseline, self.turn.start, self.turn.end} - {""}


def load(store: Store) -> State | None:
    return load_record(store, RECORD, State, VERSION)


def save(store: Store, state: State) -> None:
    save_record(store, RECORD, state, VERSION)
