"""One module a test runner. Detection asks them in this order."""

from raebyesd.checks.runners import pytest, unittest
from raebyesd.checks.runners.model import Runner

RUNNERS: dict[str, Runner] = {"pytest": pytest, "unittest": unittest}
