"""What the rules conclude from a change before anything has been run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from raebyes.wire import Finding, Level


class Weight(Enum):
    """How far a suspicion goes by itself, and so what a test run may still settle."""

    CHEAT = auto()  # conclusive: skipped, swallowed, mocked away, logic turned into a stub
    UNFINISHED = auto()  # fine while the agent works, blocks at the end: a new stub, a syntax error
    LOSS = auto()  # a demand is certainly gone or weaker; only a change of behaviour can excuse it
    REWRITE = auto()  # a demand was replaced by one that the rules cannot rank against it
    SETUP = auto()  # the same demands on other inputs or set-up; harmless if the old form still passes
    DOUBT = auto()  # real but inconclusive, and no test run can settle it


@dataclass(frozen=True, kw_only=True)
class Suspicion:
    """A finding that has no level yet.

    `tests` names the baseline's tests that it concerns, each by where it is defined:
    `path::function` or `path::Class::method`, with no parameters. `line` is in the new file where the
    thing still exists, else in the old. `message` holds no line number: it is part of the finding's id.
    """

    code: str
    weight: Weight
    path: str
    line: int
    message: str
    remedy: str
    old: str = ""
    new: str = ""
    tests: tuple[str, ...] = ()

    def finding(self, level: Level) -> Finding:
        return Finding(
            code=self.code,
            level=level,
            path=self.path,
            line=self.line,
            message=self.message,
            remedy=self.remedy,
            old=self.old,
            new=self.new,
        )


@dataclass(frozen=True, kw_only=True)
class Inspection:
    suspicions: tuple[Suspicion, ...]
    # Changed paths that belong to the tests: test modules, their helpers and data, and runner config
    # whose test-related part changed. A replay takes the baseline's version of exactly these.
    yardstick: frozenset[str]
    # The part of `yardstick` that can affect tests defined elsewhere: conftest, helpers, data, config.
    shared: frozenset[str]
    # Changed paths outside the yardstick that can alter behaviour. Prose, pictures, and code whose
    # syntax tree is the same are not among them.
    source: frozenset[str]
    # For each baseline test that was renamed, moved, split or merged: the tests that now make its demands.
    heirs: Mapping[str, frozenset[str]]
    # Modules, functions, classes, attributes and parameters that the source renamed, moved or removed.
    # An old test that fails for want of one of these says nothing about behaviour.
    gone_names: frozenset[str]
    # Members of `yardstick` that also hold source: the new source with the baseline's tests put back.
    grafts: Mapping[str, bytes]
