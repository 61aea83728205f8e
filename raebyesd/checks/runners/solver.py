"""A solver's command: the variance guard judges its run time and the JSON or `.npy` files that it writes."""

from __future__ import annotations

import ast
import json
import math
import struct
import time
from dataclasses import replace
from pathlib import Path

from raebyes import judging, spasm, walk
from raebyes.judging import Breach
from raebyes.walk import Grid
from raebyesd.checks import breaches
from raebyesd.checks.drivers.session import brief
from raebyesd.checks.model import Check, Result
from raebyesd.checks.process import Finished
from raebyesd.checks.reports import Report
from raebyesd.checks.runners.command import detect, match
from raebyesd.checks.runners.python.probing import probed
from raebyesd.checks.seam import Stage

__all__ = ["conduct", "detect", "match"]

MOST_BYTES = 128 << 20
# NumPy's types as `struct` has them. A complex number is two floats.
_FORMATS = {"f2": "e", "f4": "f", "f8": "d", "c8": "f", "c16": "d", "i1": "b", "i2": "h", "i4": "i"}
_FORMATS |= {"i8": "q", "u1": "B", "u2": "H", "u4": "I", "u8": "Q"}


def conduct(stage: Stage) -> tuple[Finished, Report]:
    """Its one test is that the solver ends well and writes its output. A breach fails the whole check."""
    name = f"{Path(stage.check.folder, stage.check.output)}::{stage.check.name}"
    test = Result(id=name, origin=name, outcome="not_run")
    if stage.selection and not stage.selection.takes(test):
        return Finished(0, "exited", ""), Report(reported=True, tests={name: test})
    for file in _stamps(stage):
        if stage.scratch and file.is_symlink():
            file.unlink()  # or the run would write over the workspace's output
    before, began = _stamps(stage), time.monotonic()
    finished, report = probed(stage, {})
    milliseconds = (time.monotonic() - began) * 1000
    fault = f"{finished.tail.strip()}\nIt exited with {finished.exit_code}." if finished.exit_code else ""
    if not fault and (fault := _judge(stage, before, milliseconds)):
        stage.show(f"\n{fault}\n".encode(errors="replace"))
        finished = replace(finished, exit_code=1)
    said = brief("\n".join(fault.splitlines()[-4:]))
    report.tests = {name: replace(test, outcome="failed" if fault else "passed", message=said)}
    report.reported, report.unloaded = True, {}
    return finished, report


def _stamps(stage: Stage) -> dict[Path, tuple[int, int]]:
    files = sorted(file for file in stage.cwd.glob(stage.check.output) if file.is_file())
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def _judge(stage: Stage, before: dict[Path, tuple[int, int]], milliseconds: float) -> str:
    """Records the breaches, and gives the reason if there is no output to judge."""
    check = stage.check
    fresh = [file for file, stamp in _stamps(stage).items() if before.get(file) != stamp]
    if not fresh:
        return f"The solver wrote no new file that matches {check.output}."
    found = judging.haste(milliseconds, check.min_execution_time_ms, "The output")
    numeric = False
    for file in fresh:
        try:
            value, suffix = _read(file)
        except (OSError, ValueError, RecursionError) as error:
            return f"The solver's output {file.name} cannot be judged: {error}."
        found += _breaches(value, f"{file.relative_to(stage.cwd)}{suffix}", check)
        numeric = numeric or any(not isinstance(each, Grid) or each.cells for _, each in walk.leaves(value))
    if found:
        with (stage.folder / breaches.FILE).open("ab") as record:
            record.write(spasm.record_of(check.name, found))
    return "" if numeric or found else f"The solver wrote no number to {check.output}."


def _read(file: Path) -> tuple[object, str]:
    """Its value, and what to add to its name in a path."""
    if file.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is larger than {MOST_BYTES >> 20} MB")
    if (content := file.read_bytes()).startswith(b"\x93NUMPY"):
        grid, transposed = _npy(content)
        return grid, ".T" * transposed
    return json.loads(content), ""


def _breaches(value: object, name: str, check: Check) -> list[Breach]:
    if isinstance(value, Grid):
        return judging.variance(value, check.min_variance, name=name).breaches
    # JavaScript, serde_json and pandas write a NaN as null.
    return judging.variance(
        value, check.min_variance, fields=check.fields or None, exempt=check.exempt, name=name, gaps=False
    ).breaches


def _npy(content: bytes) -> tuple[Grid, bool]:
    """The array, transposed if it is in Fortran's order. Read here so that the daemon needs no NumPy."""
    start = 10 if content[6:7] == b"\x01" else 12
    end = start + int.from_bytes(content[8:start], "little")
    try:
        header = ast.literal_eval(content[start:end].decode())
        kind, shape = header["descr"], tuple(header["shape"])
        paired = kind[1:2] == "c"
        order = ">" if kind[0] == ">" else "<"
        cells = struct.unpack(f"{order}{math.prod(shape) * (1 + paired)}{_FORMATS[kind[1:]]}", content[end:])
        transposed = bool(header["fortran_order"])
    except (SyntaxError, LookupError, TypeError, struct.error) as error:
        raise ValueError("it is not a whole array of integers, floats or complex numbers") from error
    numbers = list(map(complex, cells[::2], cells[1::2])) if paired else cells
    return Grid(numbers, shape[::-1] if transposed else shape), transposed
