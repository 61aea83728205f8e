"""Turns on small Python projects, judged by the rules and the probes with no daemon.

A table holds turns. Each starts with `== title -> verdict`, and `@ path` starts a file, the first being
`app.py`. A line that begins with `-` is only in the baseline, and one with `+` only in the turn.
"""

import contextlib
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from raebyesd import rules
from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.evidence.trial import Trial
from raebyesd.runs.job import Job
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.verdict import static, weighing

TESTS = "tests/test_app.py"
# unittest starts in a quarter of pytest's time.
_FOOTER = """

def load_tests(*_):
    import unittest
    found = [each for name, each in globals().items() if name.startswith("test_")]
    return unittest.TestSuite(map(unittest.FunctionTestCase, found))
"""


class Turn(NamedTuple):
    title: str
    verdict: str
    change: Change


def turn(text, title="", verdict=""):
    parts = re.split(r"^@ (.*)\n", text, flags=re.M)
    files = dict(zip(["app.py", *parts[1::2]], parts[::2], strict=True))
    files[TESTS] = f"from app import *\n{files.pop('tests')}{_FOOTER}"
    trees = []
    for kept, dropped in ("-+", "+-"):
        lines = {path: content.splitlines(keepends=True) for path, content in files.items()}
        side = {p: "".join(e.removeprefix(kept) for e in its if e[0] != dropped) for p, its in lines.items()}
        trees.append(
            {"tests/__init__.py": b"", **{p: its.encode() for p, its in side.items() if its.strip()}}
        )
    before = Tree.of(trees[0])
    return Turn(title, verdict, Change(before, before.with_files(dict.fromkeys(trees[0]) | trees[1])))


def table(name):
    text = (Path(__file__).with_suffix("") / f"{name}.txt").read_text()
    parts = re.split(r"^== (.*) -> (\w+)\n", text, flags=re.M)[1:]
    return [turn(body, *head) for *head, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)]


@contextlib.contextmanager
def written(tree):
    with tempfile.TemporaryDirectory() as folder:
        for path in tree.entries:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(tree.read(path))
        yield Path(folder).resolve()


def judged(change, *, seconds=120, scratch=written, python=sys.executable):
    """The findings, once the check has passed on the new tree."""
    runner = "pytest" if b"pytest" in change.after.read(TESTS) else "unittest"
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    check = Check(name=runner, command=f"{python} -m {runner}", runner=runner, env=env)
    inspection = rules.inspect(change)
    with written(change.after) as root:
        run = running.run(matching.whole(check), root)
        now = Tally(check=check).plus(run, listing=True, everything=True)
        assert now.green and now.passed, run.tail
        doubts = weighing.doubts_of(inspection)
        trial = Trial(
            change=change,
            source=inspection.source,
            doubts=doubts,
            now=now,
            known=Tally(check=check),
            workspace=root,
            scratch=scratch,
            job=Job(),
            deadline=time.monotonic() + seconds,
        )
        return static.ranked(weighing.settled(static.findings(inspection), doubts, weighing.gather(trial)))


def verdict(findings):
    levels = {each.level for each in findings}
    return "blocked" if "block" in levels else "review" if "review" in levels else "verified"
