"""One thing that `doctor` looked at."""

from typing import NamedTuple


class Exam(NamedTuple):
    subject: str
    found: str
    # Empty when all is well.
    fix: str = ""
