"""One module a test runner, which fits `seam.Runner`. Detection asks them in this order."""

from raebyesd.checks.runners import command
from raebyesd.checks.runners.python import runner as python
from raebyesd.checks.seam import Runner

RUNNERS: dict[str, Runner] = {
    "pytest": python,
    "unittest": python,
    "command": command,
}
