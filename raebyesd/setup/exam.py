"""One thing that `doctor` looked at."""

from typing import NamedTuple


class Exam(NamedTuple):
    subject: str
    found: str
    # Empty when all is well.
    fix: str = ""
    # The person may want it as it is.
    optional: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.fix) and not self.optional
