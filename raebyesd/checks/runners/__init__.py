"""One module a test runner, which fits `seam.Runner`. Detection asks them in this order."""

from raebyesd.checks import node
from raebyesd.checks.runners import command, go, junit, solver
from raebyesd.checks.runners.cargo import runner as cargo
from raebyesd.checks.runners.python import runner as python
from raebyesd.checks.seam import Runner

RUNNERS: dict[str, Runner] = {
    "pytest": python,
    "unittest": python,
    "node": node,
    "vitest": node,
    "jest": node,
    "mocha": node,
    "go": go,
    "cargo": cargo,
    "junit": junit,
    "solver": solver,
    "command": command,
}
