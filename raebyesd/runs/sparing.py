"""The runs that a change can do without. Whatever is in doubt runs."""

from __future__ import annotations

from collections.abc import Set
from pathlib import PurePosixPath

from raebyesd.conf import Conf, globs
from raebyesd.imports.reach import affected_tests
from raebyesd.rules.roles import is_yardstick
from raebyesd.runs.tally import Tally, file_of
from raebyesd.trees import Change, Tree


def is_inert(change: Change, tally: Tally, reads: Set[str], conf: Conf) -> bool:
    """Whether the runs on `change.before` stand for `change.after`."""
    if not all(map(globs(conf.inert).match_file, change.paths)) or _is_read(change, reads):
        return False
    collected = {PurePosixPath(file_of(name)).suffix for name in tally.tests}
    if any(
        PurePosixPath(path).suffix in collected or is_yardstick(path, change.after) for path in change.paths
    ):
        return False
    # Tests that did not run have not shown what they read.
    return (
        all(test.outcome != "not_run" for test in tally.tests.values()) or affected_tests(change) is not None
    )


def affected(change: Change, reads: Set[str], failing: Set[str]) -> frozenset[str] | None:
    """The test files to run, or None for all. Those that failed last time are among them."""
    reached = None if _is_read(change, reads) else affected_tests(change)
    return reached | failing if reached else None


def is_generated(path: str, tree: Tree, conf: Conf) -> bool:
    return globs(conf.generated).match_file(path) and not is_yardstick(path, tree)


def _is_read(change: Change, reads: Set[str]) -> bool:
    """A new file beside those of its kind that were read may be found by the same pattern."""
    new = {_kind(path) for path in change.paths if path not in change.before}
    return not reads.isdisjoint(change.paths) or bool(new and new.intersection(map(_kind, reads)))


def _kind(path: str) -> tuple[PurePosixPath, str]:
    return PurePosixPath(path).parent, PurePosixPath(path).suffix
