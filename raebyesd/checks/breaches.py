"""The breaches of `@enforced` in one run. Each run has its own file, so a scratch copy's stay there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from raebyes import judging, spasm
from raebyes.judging import MOST_BREACHES, Breach
from raebyes.wire import Finding

FILE = "breaches"
CODES = frozenset(code for name, code in vars(judging).items() if name.startswith("ERR_"))
REMEDY = "Make the code compute a real result. Leave the guard's settings as they are."
MOST_CHARACTERS = 500

_UNREADABLE = Breach(judging.ERR_BROKEN_INVARIANT, "", "The run's record of breaches is damaged.")


class Record(msgspec.Struct):
    version: int
    id: str
    breaches: list[Breach]

    def findings(self) -> Iterator[Finding]:
        known = self.version == spasm.VERSION and all(each.code in CODES for each in self.breaches)
        for each in self.breaches[:MOST_BREACHES] if known else [_UNREADABLE]:
            message = spasm.line(self.id, each)[:MOST_CHARACTERS]
            yield Finding(code=each.code, level="block", message=message, remedy=REMEDY)


def prepare(folder: Path, *, scratch: bool) -> dict[str, str]:
    """The variables that lead both SDKs to the file."""
    (folder / FILE).touch()
    return {spasm.RECORD: str(folder / FILE), spasm.SCRATCH: "1" if scratch else ""}


def read(folder: Path) -> tuple[Finding, ...]:
    found: list[Finding] = []
    with suppress(FileNotFoundError), (folder / FILE).open("rb") as file:
        for line in islice(file, MOST_BREACHES):
            try:
                record = msgspec.json.decode(line, type=Record)
            except msgspec.DecodeError:
                record = Record(spasm.VERSION, "?", [_UNREADABLE])
            found += record.findings()
    return tuple(dict.fromkeys(found))[:MOST_BREACHES]
