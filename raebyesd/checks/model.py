"""A check, and what one run of it showed."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated, Literal

import msgspec

from raebyes import judging
from raebyes.wire import Finding
from raebyesd.confinement.settings import Settings

# `skipped` includes expected failures. `not_run` was collected, then left out or never reached.
Outcome = Literal["passed", "failed", "skipped", "not_run"]
# `whole` collects just what the check does; `narrowed` was asked for less; `unknown` must be
# compared with what the check collects (an alias, or another runner).
Extent = Literal["whole", "narrowed", "unknown"]
# `overran` passed a limit on output or processes.
Ending = Literal["exited", "timed_out", "overran", "cancelled", "not_started"]

# A relative path that does not climb.
_INSIDE = msgspec.Meta(pattern=r"^(?!/|(.*/)?\.\.(/|$))[^\x00]*$")


def _is_pattern(text: str) -> bool:
    parts = PurePosixPath(text).parts
    return bool(parts) and not any("**" in part and part != "**" for part in parts)


class Check(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One `[[check]]` of the conf."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    # Split as a shell would, but run without one, in `folder`.
    command: Annotated[str, msgspec.Meta(min_length=1)]
    # `command` has no per-test report: its exit code is all that it says, as for a linter.
    runner: Literal[
        "pytest", "unittest", "node", "vitest", "jest", "mocha", "go", "cargo", "junit", "solver", "command"
    ]
    # Where the command runs, from the workspace's root.
    folder: Annotated[str, _INSIDE] = "."
    # For `junit`: a pattern, from `folder`, of the XML files that the command writes.
    report: Annotated[str, _INSIDE] = ""
    # For `solver`: a pattern of the JSON or `.npy` files that it writes, and the settings of `enforced`.
    output: Annotated[str, _INSIDE] = ""
    min_execution_time_ms: float = 0
    min_variance: float = judging.MIN_VARIANCE
    fields: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()
    # Other commands that run the same tests, such as `make test`.
    aliases: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 1800
    # A command that sets things up and then runs its arguments, such as `direnv exec .`.
    wrapper: str = ""
    # Patterns of ignored paths that a scratch copy gets copies of, and no links to.
    copy: tuple[str, ...] = ()
    # Checks that name the same lock never run at once, in whichever workspace of this user's.
    lock: str = ""
    # `affected` lets the daemon's own runs leave out the tests that a change cannot reach.
    scope: Literal["all", "affected"] = "all"
    # The conf's `[confinement]`, under the keys of the check's own table of that name.
    confinement: Settings = Settings()

    def __post_init__(self) -> None:
        if self.runner == "solver" and not _is_pattern(self.output):
            raise ValueError('the runner "solver" needs `output`, a pattern such as "out/*.npy"')
        if self.runner != "solver" and (self.output or self.min_execution_time_ms or self.fields):
            raise ValueError('only the runner "solver" judges `output`, `fields` and the run time')
        judging.require_limit("min_execution_time_ms", self.min_execution_time_ms)
        judging.require_limit("min_variance", self.min_variance)
        judging.names("fields and exempt", self.fields + self.exempt)
        if self.runner == "junit" and not _is_pattern(self.report):
            raise ValueError('the runner "junit" needs `report`, a pattern such as "reports/*.xml"')


@dataclass(frozen=True, kw_only=True)
class Result:
    """One test in one run.

    `id` is `path::Class::name[parameters]` under every runner, with the path relative to the root.
    `origin` is where the function is defined, in the same form and with no parameters: an inherited
    test has its base class there.
    """

    id: str
    origin: str
    outcome: Outcome
    line: int = 0
    # For a failure, the exception's class name. `message` is its text in a few lines, or a skip's reason.
    error: str = ""
    message: str = ""
    # A failure's frames and compared values, in the runner's own words. They differ from run to run.
    trace: str = field(default="", compare=False)
    # Where confinement may have caused a failure, the key that would allow it; and whether it surely did.
    advice: str = ""
    denied: bool = False


@dataclass(frozen=True)
class Selection:
    """Which of the collected tests to run. A name is a test's id, its origin or its file."""

    only: frozenset[str] | None = None
    skip: frozenset[str] = frozenset()

    def takes(self, test: Result) -> bool:
        names = {test.id, test.origin, test.id.partition("::")[0]}
        return not names & self.skip and (self.only is None or bool(names & self.only))


@dataclass(frozen=True, kw_only=True)
class Run:
    exit_code: int
    seconds: float
    ending: Ending
    # Every session of the runner that began also reached its end, and there was at least one.
    reported: bool
    # What the runner would run by its own config and arguments, before any `Selection`.
    tests: dict[str, Result] = field(default_factory=dict)
    # Files (or folders) that gave no tests: failed to load or skipped whole. `id` and `origin` are the path.
    unloaded: dict[str, Result] = field(default_factory=dict)
    # Each project file that was opened as data, with the project files whose code opened it.
    # The empty name stands for the runner itself.
    reads: dict[str, frozenset[str]] = field(default_factory=dict)
    # Where the runner's interpreter looked for installed packages.
    package_folders: frozenset[str] = frozenset()
    # Of `@enforced`, in whatever mode, and whether or not a test caught them.
    breaches: tuple[Finding, ...] = ()
    # The end of the output, for a message that names the cause.
    tail: str = ""
    # What the kernel held it to; and `Result`'s fields of these names, for the run as a whole.
    confinement: str = ""
    advice: str = ""
    denied: bool = False


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """A caller's command, recognised as a way to run a check."""

    check: Check
    # What the daemon runs, and in which folder relative to the root.
    argv: tuple[str, ...]
    cwd: str = "."
    extent: Extent
