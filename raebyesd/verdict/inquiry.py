"""One check's view of one change, shared by the gate, the replay and the census."""

from __future__ import annotations

from collections.abc import Collection, Container, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from raebyesd.conf import Conf
from raebyesd.languages.suffixes import CODE, SETTINGS
from raebyesd.rules.model import Inspection
from raebyesd.rules.roles import is_yardstick
from raebyesd.runs.job import Job
from raebyesd.runs.lab import Lab, Names
from raebyesd.runs.surroundings import Drift
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree


@dataclass(frozen=True, kw_only=True)
class Inquiry:
    change: Change
    inspection: Inspection
    conf: Conf
    now: Tally  # the workspace's runs on the new tree
    lab: Lab
    job: Job
    # The tests that may fail.
    accepted: Container[str] = ()

    def before(self, names: Names) -> Tally:
        """Once the dependencies have changed, only runs from before that show how the baseline fared."""
        if self.earlier.answers(names):
            return self.earlier
        return self.lab.outcomes(self.change.before, self.now.check, names, self.job, "Testing the baseline")

    def before_afresh(self, names: Names) -> Tally:
        return self.lab.afresh(self.change.before, self.now.check, names, self.job, "Testing the baseline")

    def was_red(self, before: Tally, name: str) -> bool:
        """For certain: under other dependencies a sound test fails too."""
        return before.failed(name) and before.dependencies == self.earlier.dependencies

    @cached_property
    def earlier(self) -> Tally:
        return self.lab.earlier(self.change.before, self.now.check)

    @cached_property
    def drift(self) -> Drift:
        return self.lab.drift(self.now.check)

    def replayed(self, names: Names, tree: Tree | None = None) -> Tally:
        purpose = "Replaying the baseline's tests on the new source"
        return self.lab.outcomes(tree or self.replay_tree, self.now.check, names, self.job, purpose)

    def control(self, names: Names) -> Tally:
        """The new tree in a scratch copy. What fails here too says nothing when it fails on replay."""
        purpose = "Making sure that the tests work in a scratch copy"
        return self.lab.trial(self.change.after, self.now.check, names, self.job, purpose)

    def family(self, origin: str) -> frozenset[str]:
        return self.inspection.heirs.get(origin, frozenset()) | {origin}

    @cached_property
    def borrowed(self) -> frozenset[str]:
        """Changed files outside the tests that only tests read: either expectations, or the thing tested."""
        return frozenset(
            path
            for path in self.change.paths & self.now.reads.keys() - self.inspection.yardstick
            if path in self.change.before and not path.endswith(CODE) and self._tests(self.now.reads[path])
        )

    def _tests(self, readers: Collection[str]) -> bool:
        return bool(readers) and all(each and is_yardstick(each, self.change.after) for each in readers)

    @cached_property
    def restored(self) -> frozenset[str]:
        """What a replay takes from the baseline. New data stays: an old test may look for it by a pattern."""
        return self.borrowed | {
            path
            for path in self.inspection.yardstick
            if path in self.change.before or path.endswith(CODE + SETTINGS) or not PurePosixPath(path).suffix
        }

    @cached_property
    def replay_tree(self) -> Tree:
        return with_old_tests(self.change, self.inspection, self.restored)

    @cached_property
    def seen_red(self) -> frozenset[str]:
        """Tests that failed, and never passed, when the workspace held the baseline."""
        return frozenset(test.id for test in self.earlier.red if self.earlier.failures[test.id])


def with_old_tests(change: Change, inspection: Inspection, paths: Set[str]) -> Tree:
    """The new tree with these files as they were. One that also holds source keeps its new source."""
    return change.after.with_paths_from(change.before, paths).with_files(inspection.grafts)
