"""The prober for each test runner. A runner that has none gets the rules alone."""

from raebyesd.evidence import instrumented, python
from raebyesd.evidence.model import Prober

PROBERS: dict[str, Prober] = {
    "pytest": python,
    "unittest": python,
    **dict.fromkeys(("node", "vitest", "jest", "mocha", "go", "cargo"), instrumented),
}
