"""`node --test`, Vitest, Jest and Mocha, behind whatever script starts them. It fits `seam.Runner`."""

from raebyesd.checks.node.detection import detect
from raebyesd.checks.node.probing import conduct
from raebyesd.checks.node.recognition import match

__all__ = ["conduct", "detect", "match"]
