"""A batch's results, one JSON object a line. Each is written as it comes, so a killed batch can resume."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from raebyes.grades import VERSION, Grade
from raebyes.link import RaebyesError
from raebyesd.judge.batch.plan import Ticket
from raebyesd.storage import NewerVersion, took_lock

Result = dict[str, Any]

_OPENING = b'{"key": "'


class Results:
    def __init__(self, file: Path, stream: IO[bytes], tickets: Sequence[Ticket]) -> None:
        self.file, self._stream = file, stream
        self._keys = {each.key for each in tickets}

    def add(self, ticket: Ticket, grade: Grade) -> Result:
        named = {"key": ticket.key, "id": ticket.id, "row": ticket.number}
        result = named | ({"model": ticket.model} if ticket.model else {}) | asdict(grade)
        self._stream.write(f"{json.dumps(result)}\n".encode())
        self._stream.flush()
        return result

    def __iter__(self) -> Iterator[Result]:
        """This batch's."""
        return (each for each in _read(self.file) if each["key"] in self._keys)


@contextmanager
def opened(file: Path, tickets: Sequence[Ticket]) -> Iterator[Results]:
    """Drops what has to be judged again. Results under other ids stay in the file."""
    file = file.resolve()
    if file.exists() and not file.is_file():
        raise RaebyesError(f"{file} is not a plain file. Results go to stdout with --json.")
    numbers, names = {each.key: each.number for each in tickets}, {(each.id, each.model) for each in tickets}
    part = file.with_name(f"{file.name}.part")
    with ExitStack() as stack:
        _lock(stack.enter_context(file.open("ab")), file)
        stack.callback(part.unlink, missing_ok=True)
        stream = _lock(stack.enter_context(part.open("wb")), file)
        for result in _read(file):
            if result["key"] in numbers and result["reward"] is not None:
                stream.write(f"{json.dumps(result | {'row': numbers.pop(result['key'])})}\n".encode())
            elif (result["id"], result.get("model", "")) not in names:
                stream.write(f"{json.dumps(result)}\n".encode())
        stream.flush()
        os.fsync(stream.fileno())
        part.replace(file)
        yield Results(file, stream, tickets)


def _lock(stream: IO[bytes], file: Path) -> IO[bytes]:
    if not took_lock(stream):
        raise RaebyesError(f"Another run is writing to {file}.")
    return stream


def _read(file: Path) -> Iterator[Result]:
    with file.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            if not line.endswith(b"\n") and _OPENING.startswith(line[: len(_OPENING)]):
                return  # a kill cut it short
            try:
                result = json.loads(line)
                newer, _, _ = (
                    result["version"] > VERSION,
                    result["key"] + result["id"],
                    Grade.from_json(result),
                )
            except (ValueError, KeyError, TypeError) as error:
                raise RaebyesError(
                    f"Line {number} of {file} is no result, so the file stays as it is."
                ) from error
            if newer:
                raise NewerVersion(file)
            yield result
