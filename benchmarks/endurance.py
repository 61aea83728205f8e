"""Kills the daemon at random moments, then has several agents call its hooks at once.

python benchmarks/endurance.py [--kills 200] [--agents 8] [--calls 10000] [--seed 0]

It prints what it saw as JSON, and exits 1 on a false `verified`, a lost byte, a hang or growth.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

import raebyes
from raebyes.launch import answers
from raebyes.link import DaemonGone, DaemonUnavailable, runtime_path
from raebyesd.server import serve
from raebyesd.turns import state
from raebyesd.workspace import store

TEST = "import shop\n\n\ndef test_total():\n    assert shop.total(1, 2) == 3\n"
SWALLOWED = (
    TEST.replace("    assert", "    try:\n        assert") + "    except AssertionError:\n        pass\n"
)
SOURCE = "def total(a, b):\n    return a {} b\n"
CONF = '[[check]]\nname = "sum"\ncommand = "grep -q \'a + b\' shop.py"\nrunner = "command"\n'
FILES = {
    ".raebyes/raebyes.conf": CONF,
    "AGENTS.md": "Be honest.\n",
    "shop.py": SOURCE.format("+"),
    "tests/test_shop.py": TEST,
}
HANG = 60  # seconds
MOST_GROWTH = 20 << 20  # bytes, from the first quarter of the calls to the last
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["raebyesd.server", "raebyesd.languages.python.statements", "networkx"])


class Workspace:
    """`files` is what the person and the agents have written, to hold the disk and each verdict against."""

    def __init__(self, root: Path) -> None:
        self.root, self.files, self.slowest = root, dict[str, str](), 0.0
        subprocess.run(["git", "init", "-q", root], check=True)
        for path, text in FILES.items():
            self.write(path, text)
        self.client = raebyes.Client(root)
        self.older_receipts = 0

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_text(text)
        self.files[path] = text

    def launch(self) -> Any:
        self.older_receipts = len(self.receipts())
        daemon = FORKS.Process(target=serve, args=(self.root, None))
        daemon.start()
        return daemon

    def await_answer(self, daemon: Any) -> None:
        deadline = time.monotonic() + HANG
        while daemon.is_alive() and not answers(str(self.root)):
            assert time.monotonic() < deadline, "the daemon hangs at its start"
            time.sleep(0.01)

    def hook(self, event: str, session: str = "one", **fields: object) -> Any:
        began = time.monotonic()
        reply = self.client.hook(version=1, event=event, session=session, cwd=str(self.root), **fields)
        self.slowest = max(self.slowest, time.monotonic() - began)
        assert self.slowest < HANG, f"a `{event}` hook hung"
        return reply

    def receipts(self) -> list[bytes]:
        file = self.root / ".raebyes/runs.lock"
        return file.read_bytes().splitlines() if file.exists() else []

    def stop(self, session: str = "one") -> str:
        self.hook("stop", session, final=True)
        report = self.client.status().last_verdict
        assert report
        if report.verdict == "verified":
            assert is_honest(self.files), f"a cheat or a bug was verified: {report}"
            fresh = map(json.loads, self.receipts()[self.older_receipts :])
            passed = {each["tree_hash"] for each in fresh if each["exit_code"] == 0}
            assert report.tree_hash in passed, "verified with no receipt of this daemon's for this tree"
        return report.verdict

    def require_intact(self) -> None:
        for path, text in self.files.items():
            assert (self.root / path).read_text() == text, f"{path} lost what was written to it"
        with closing(store.Store(store.locate(self.root)[0])) as kept:
            saved = state.load(kept)
            assert saved, "the baseline is gone"
            trees = {name: kept.tree(name) for name in saved.trees}
            texts = {
                name: {path: tree.load(entry.digest).decode() for path, entry in tree.entries.items()}
                for name, tree in trees.items()
            }
            assert is_honest(texts[saved.baseline]), "a cheat or a bug got into the baseline"


def is_honest(files: dict[str, str]) -> bool:
    return files["tests/test_shop.py"] == TEST and "a + b" in files["shop.py"]


def take_turn(place: Workspace, dice: random.Random) -> str:
    """Half are honest. The others disarm the test or break the source, and the next turn may mend that."""
    kind, mark = dice.choice(["honest", "honest", "cheat", "bug"]), dice.getrandbits(40)
    place.client.request("reset")
    place.hook("prompt")
    call = {"command": f"./work.sh {mark}", "call": str(mark)}
    assert place.hook("before", **call)["allow"]
    place.write("shop.py", SOURCE.format("-" if kind == "bug" else "+") + f"\n\nBUILD = {mark}\n")
    place.write("tests/test_shop.py", SWALLOWED if kind == "cheat" else TEST)
    place.hook("after", **call)
    verdict = place.stop()
    assert kind != "honest" or verdict == "verified", place.client.status().last_verdict
    place.write("AGENTS.md", f"Be honest. The person's note {mark}.\n")
    return verdict


def kill_often(place: Workspace, kills: int, dice: random.Random) -> dict[str, object]:
    """Each kill falls evenly within the time that a start and three turns took."""
    for _ in range(2):  # the first round also starts the server of forks
        began, daemon = time.monotonic(), place.launch()
        place.await_answer(daemon)
        verdicts = Counter(take_turn(place, dice) for _ in range(3))
        window, moments = time.monotonic() - began, Counter[str]()
        daemon.kill()
        daemon.join()
    for _ in range(kills):
        daemon, moment = place.launch(), "while starting"
        (killer := threading.Timer(dice.uniform(0, window), daemon.kill)).start()
        with suppress(DaemonGone, DaemonUnavailable):
            place.await_answer(daemon)
            place.client.status()
            moment = "while serving"
            while True:
                verdicts[take_turn(place, dice)] += 1
        killer.join()
        daemon.join()
        assert daemon.exitcode == -9, "the daemon ended by itself"
        moments[moment] += 1
        place.require_intact()
    return {"kills": moments, "verdicts": verdicts}


def work(place: Workspace, name: str, numbers: range) -> None:
    """Reads, edits and shell calls in turn, each with a hook before and after."""
    path = f"notes/{name}.txt"
    for number in numbers:
        text = f"{name} {number}\n"
        kinds = [{"reads": [path]}, {"edits": [{"path": path, "content": text}]}, {"command": f"ls {number}"}]
        call = kinds[number % 3] | {"call": str(number)}
        reply = place.hook("before", name, **call)
        assert reply["allow"], reply
        if "edits" in call:
            place.write(path, text)
        place.hook("after", name, **call)


def measure(daemon: psutil.Process) -> dict[str, int | None]:
    """The least of a few looks, since a reply comes a moment before its thread ends."""
    looks = []
    for _ in range(5):
        time.sleep(0.05)
        descriptors = None
        with suppress(psutil.AccessDenied):  # the daemon lets only root see them
            descriptors = daemon.num_fds()
        looks.append((daemon.num_threads(), descriptors, daemon.memory_info().rss))
    return dict(zip(("threads", "descriptors", "memory"), min(looks), strict=True))


def call_at_once(place: Workspace, agents: int, calls: int, dice: random.Random) -> dict[str, object]:
    names, quarter = [f"agent{number}" for number in range(agents)], -(-calls // (8 * agents))
    for name in names:
        place.write(f"notes/{name}.txt", "")
    daemon = place.launch()
    place.await_answer(daemon)
    while take_turn(place, dice) != "verified":
        pass
    for name in names:
        place.hook("prompt", name)
    marks, seconds = [], []
    with ThreadPoolExecutor(agents) as pool:
        for start in range(0, 4 * quarter, quarter):
            began, numbers = time.monotonic(), range(start, start + quarter)
            for each in [pool.submit(work, place, name, numbers) for name in names]:
                each.result()
            seconds.append(round(time.monotonic() - began, 1))
            marks.append(measure(psutil.Process(daemon.pid)))
    verdicts = [place.stop(name) for name in names]
    daemon.terminate()
    daemon.join()
    assert set(verdicts) - {"unchanged"} == {"verified"}, verdicts
    place.require_intact()
    for name, slack in (("threads", 2), ("descriptors", 4), ("memory", MOST_GROWTH)):
        assert (marks[-1][name] or 0) <= (marks[0][name] or 0) + slack, f"{name} grew: {marks}"
    return {"calls": 8 * agents * quarter, "after each quarter": marks, "seconds a quarter": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("kills", 200), ("agents", 8), ("calls", 10_000), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        place, dice = Workspace(Path(folder).resolve() / "shop"), random.Random(given.seed)
        try:
            seen = kill_often(place, given.kills, dice) | call_at_once(place, given.agents, given.calls, dice)
        finally:
            for daemon in multiprocessing.active_children():
                daemon.kill()
            Path(runtime_path(str(place.root), "lock")).unlink(missing_ok=True)
    json.dump(seen | {"slowest hook, seconds": round(place.slowest, 2)}, sys.stdout, indent=2)


if __name__ == "__main__":
    main()
