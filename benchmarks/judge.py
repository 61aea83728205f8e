"""`raebyes judge --batch` beside a plain test run for each patch: python benchmarks/judge.py REPOSITORY

The repository is a Python project whose tests pass, with no uncommitted change. Each patch names the
results of two functions before it returns them. Each figure is a ratio of what this run measured.
"""

from __future__ import annotations

import argparse
import ast
import difflib
import json
import os
import random
import resource
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from raebyesd.checks.detect import detect


@dataclass
class Cost:
    """Seconds for one patch, and the most memory that the command and its workers held."""

    wall: float
    cpu: float
    megabytes: float = 0


def returns(root: Path) -> list[tuple[str, int]]:
    names = subprocess.check_output(["git", "ls-files", "*.py"], cwd=root, text=True).splitlines()
    source = [
        name
        for name in names
        if not any(word in name for word in ("test", "doc", "example", "bench", "setup"))
    ]
    return [
        (name, node.lineno - 1)
        for name in source
        for lines in [(root / name).read_text().split("\n")]
        for node in ast.walk(ast.parse("\n".join(lines)))
        if isinstance(node, ast.Return)
        and isinstance(node.value, ast.Call)
        and node.lineno == node.end_lineno
        if lines[node.lineno - 1].lstrip().startswith("return ")
    ]


def patch(root: Path, places: list[tuple[str, int]], name: str) -> str:
    parts = []
    for path in sorted({path for path, _ in places}):
        old = [f"{line}\n" for line in (root / path).read_text().split("\n")[:-1]]
        new = list(old)
        for at in sorted((at for each, at in places if each == path), reverse=True):
            indent, _, value = old[at].partition("return ")
            new[at : at + 1] = [f"{indent}{name} = {value}", f"{indent}return {name}\n"]
        parts += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")
    return "".join(parts)


def clocks() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), usage.ru_utime + usage.ru_stime


def since(start: tuple[float, float], count: int) -> Cost:
    wall, cpu = ((now - then) / count for now, then in zip(clocks(), start, strict=True))
    return Cost(wall, cpu)


def plain(root: Path, patches: list[str], *, warm: bool) -> Cost:
    """In the checkout itself. With `warm` its bytecode stays, and without it each patch starts clean."""
    [check] = detect(root)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | check.env
    start = clocks()
    for each in patches:
        if not warm:
            subprocess.run(
                ["git", "clean", "-qfx", "--", ":(glob)[!.]*/**/__pycache__/*"], cwd=root, check=True
            )
        subprocess.run(["git", "apply"], cwd=root, input=each, text=True, check=True)
        try:
            subprocess.run(
                shlex.split(check.command), cwd=root, env=env, stdout=subprocess.DEVNULL, check=True
            )
        finally:
            subprocess.run(["git", "apply", "-R"], cwd=root, input=each, text=True, check=True)
    return since(start, len(patches))


def held(command: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(each.memory_info().rss for each in (command, *command.children())) / 1e6
    return 0


def judged(root: Path, patches: list[str], jobs: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        rows = (json.dumps({"repository": str(root), "base": "HEAD", "patch": each}) for each in patches)
        Path(folder, "rows.jsonl").write_text("\n".join(rows))
        argv = ["raebyes", "judge", "--batch", f"{folder}/rows.jsonl", "--output", f"{folder}/out.jsonl"]
        outcomes, most, start = Counter[str](), 0.0, clocks()
        with subprocess.Popen(
            [*argv, "--json", f"--jobs={jobs}"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as batch:
            for line in batch.stdout or ():
                outcomes[json.loads(line)["outcome"]] += 1
                most = max(most, held(psutil.Process(batch.pid)))
    cost = since(start, len(patches))
    print(
        f"{len(patches)} rows, {jobs} at once: {cost.wall:.2f} s a row, {most:.0f} MB, {dict(outcomes)}",
        flush=True,
    )
    if outcomes.total() != len(patches):
        raise SystemExit(f"The batch exited with {batch.returncode} before its last row.")
    return Cost(cost.wall, cost.cpu, most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rows", type=int, default=1000, help="of the large batch")
    parser.add_argument("--few", type=int, default=100, help="of all other runs")
    options = parser.parse_args()
    root, dice = options.repository.resolve(), random.Random(0)
    places = returns(root)
    patches = [patch(root, dice.sample(places, 2), f"result_{number}") for number in range(options.rows)]
    few = patches[: options.few]
    one = judged(root, few, 1)
    for warm, name in ((False, "a clean checkout"), (True, "a checkout with its bytecode")):
        cost = plain(root, few, warm=warm)
        print(
            f"Cost: {one.wall / cost.wall:.2f} times that of {name} ({cost.wall:.2f} s), "
            f"and {one.cpu / cost.cpu:.2f} in CPU time",
            flush=True,
        )
    two = judged(root, few, 2)
    print(f"Two cores: {one.wall / two.wall:.2f} times the rate of one", flush=True)
    if len(patches) > len(few):
        print(f"Memory: {judged(root, patches, 2).megabytes / two.megabytes:.2f} times as much for all rows")


if __name__ == "__main__":
    main()
