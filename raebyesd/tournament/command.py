"""`--cmd`: one more check, whose JSON output the variance guard judges."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from raebyes import judging
from raebyes.wire import Finding
from raebyesd.checks import breaches, matching
from raebyesd.checks.model import Check
from raebyesd.checks.runners.solver import MOST_BYTES
from raebyesd.confinement.settings import Settings
from raebyesd.runs.bench import Bench
from raebyesd.runs.job import Cancelled, Job
from raebyesd.verdict import codes

NAME = "--cmd"

# Among other lines, a document is one line, or is indented between its brackets.
_DOCUMENT = re.compile(r"(?m)^[\[{](?:.*[\]}]|.*\n(?:[ \t].*\n)*[\]}]|.*(?:\n[ \t].*)+[\]}])\r?$")


def as_check(command: str, confinement: Settings) -> Check:
    return Check(
        name=NAME, command=shlex.join(["sh", "-c", command]), runner="command", confinement=confinement
    )


def run_among(checks: Iterable[Check], bench: Bench, job: Job) -> list[Finding]:
    return [each for check in checks if check.name == NAME for each in _run(bench, check, job)]


def _run(bench: Bench, check: Check, job: Job) -> list[Finding]:
    """The breaches in its output. How it ended is in the bench's records."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        if len(output) <= MOST_BYTES:
            output.extend(chunk)

    if bench.run(matching.whole(check), replace(job, output=keep), purpose="all").run.ending == "cancelled":
        raise Cancelled
    if len(output) > MOST_BYTES:
        message = f"{NAME} printed more than {MOST_BYTES >> 20} MB, which is too much to judge."
        return [Finding(code=codes.ERR_CHECK_FAILED, level="block", message=message)]
    return [
        Finding(code=each.code, level="block", message=each.message, remedy=breaches.REMEDY)
        for document in _documents(output.decode("utf-8-sig", errors="replace"))
        for each in judging.variance(document, name="output", gaps=False).breaches
    ][: judging.MOST_BREACHES]


def _documents(text: str) -> Iterator[object]:
    with suppress(ValueError, RecursionError):
        yield json.loads(text)
        return
    for piece in _DOCUMENT.findall(text):
        with suppress(ValueError, RecursionError):
            yield json.loads(piece)
