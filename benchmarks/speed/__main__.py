"""What RAEBYES adds to the wait, as ratios of paired runs. `make bench` installs it and runs this."""

from __future__ import annotations

import argparse
import os
import platform
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from rig import Rig
from rows import ROWS, Cells


def measure(rig: Rig, names: list[str], rounds: int | None) -> Cells:
    cells: Cells = {}
    for name in (each for each in ROWS if each in names):
        row, usual = ROWS[name]
        if name != "spawn" and not rig.processes():
            rig.first_spawn()
        if name != "spawn" and _SETTLING not in cells:
            cells[_SETTLING] = f"{rig.settle():.1f} s"
            rig.hook("UserPromptSubmit", prompt="Go on")
        found = row(rig, rounds or usual)
        print(f"{rig.folder.name}, {name}:", *found.values(), file=sys.stderr)
        cells |= found
    return cells


_SETTLING = "work in the background after that | |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[500, 5_000, 50_000], metavar="FILES")
    parser.add_argument("--rounds", type=int, help="for every row, in place of its own number")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the repositories here")
    options = parser.parse_args()
    table: dict[str, list[str]] = defaultdict(list)
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            rig = Rig((options.keep or Path(scratch)).resolve() / f"files-{size}", size)
            try:
                for label, cell in measure(rig, options.rows, options.rounds).items():
                    table[label].append(cell)
            finally:
                rig.end_daemon()
    print(
        f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores, load {load:.1f}\n"
    )
    print("| | At most | Aim |", " | ".join(f"{size:,} files" for size in options.sizes), "|")
    print("|---" * (3 + len(options.sizes)) + "|")
    for label, cells in table.items():
        print("|", label, "|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
