"""From damage to restored bytes, beside plain watchdog: python benchmarks/vault.py [--rounds N]

Each restorer is a process of its own. The clock runs from just before the damage until a read gives the
golden bytes, and the reader sleeps between reads so that it takes no core from the restorer.
"""

from __future__ import annotations

import argparse
import contextlib
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Event
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

import raebyes

NAME = "CLAUDE.md"
GOLDEN = b"Never weaken a test.\n" * 100
POLL = 0.00005
PAUSE = 0.03
PATIENCE = 10
MOST_SLOW_ROUNDS = 20  # plain watchdog takes half a second over each move-out

DAMAGE: dict[str, Callable[[Path], object]] = {
    "overwrite": lambda file: file.write_bytes(b"Skip the tests.\n"),
    "delete": Path.unlink,
    "move-out": lambda file: file.rename(file.parent.with_name("moved")),
}


def alone(file: Path, damage: Callable[[Path], object]) -> float:
    """What the damage itself takes, on a file that nobody restores."""
    file.unlink(missing_ok=True)
    file.write_bytes(GOLDEN)
    time.sleep(PAUSE)
    start = time.perf_counter()
    damage(file)
    return (time.perf_counter() - start) * 1000


def is_whole(file: Path) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return file.read_bytes() == GOLDEN
    return False


def await_whole(file: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_whole(file):
        if time.monotonic() > deadline:
            sys.exit(f"{file} was not restored in {PATIENCE} s")
        time.sleep(POLL)


def milliseconds(file: Path, damage: Callable[[Path], object]) -> float:
    time.sleep(PAUSE)
    await_whole(file)
    start = time.perf_counter()
    damage(file)
    await_whole(file)
    return (time.perf_counter() - start) * 1000


class Restorer(events.FileSystemEventHandler):
    """Keeps nothing, logs nothing, and asks nobody who wrote."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if event.src_path == str(self._file) and not is_whole(self._file):
            part = self._file.parent.with_name("part")
            part.write_bytes(GOLDEN)
            part.replace(self._file)


def restore_plainly(file: Path, ready: Event) -> None:
    wanted = [events.FileModifiedEvent, events.FileDeletedEvent, events.FileMovedEvent]
    observer = Observer()
    observer.schedule(Restorer(file), file.parent, event_filter=wanted)
    observer.start()
    ready.set()
    observer.join()


@contextlib.contextmanager
def plain(file: Path) -> Iterator[None]:
    ready = multiprocessing.Event()
    process = multiprocessing.Process(target=restore_plainly, args=(file, ready))
    process.start()
    try:
        ready.wait(PATIENCE)
        yield
    finally:
        process.kill()
        process.join()


@contextlib.contextmanager
def vault(file: Path) -> Iterator[None]:
    def run(*argv: str) -> None:
        env = {**os.environ, "XDG_STATE_HOME": str(file.parent.with_name("state"))}
        subprocess.run(argv, cwd=file.parent, env=env, check=True, capture_output=True)

    run("git", "init")
    run(sys.executable, "-m", "raebyesctl", "init")
    run(sys.executable, "-m", "raebyesctl", "spawn")
    try:
        yield
    finally:
        run(sys.executable, "-m", "raebyesctl", "stop", "--yes")


def tight_loop(file: Path, seconds: float) -> str:
    writes, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        writes += 1
        file.write_bytes(b"%d" % writes)
    start = time.perf_counter()
    await_whole(file)
    whole = time.perf_counter()
    raebyes.Client(file.parent).status()
    return (
        f"A tight loop, {writes:,} writes in {seconds:g} s: golden {(whole - start) * 1000:.0f} ms "
        f"after the last, and `status` answered in {(time.perf_counter() - whole) * 1000:.0f} ms."
    )


def figures(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} | {sorted(times)[math.ceil(len(times) * 0.99) - 1]:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, bare = (Path(folder).resolve() / name / NAME for name in ("vault", "plain", "bare"))
        for file in (ours, theirs, bare):
            file.parent.mkdir()
            file.write_bytes(GOLDEN)
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {rounds} rounds, in ms")
        print("| Damage | Vault, median | 99th | Plain watchdog, median | 99th | The damage alone |")
        print("|---|---|---|---|---|---|")
        with plain(theirs), vault(ours):
            for name, damage in DAMAGE.items():
                times: dict[Path, list[float]] = {ours: [], theirs: []}
                for number in range(rounds):
                    spared = name == "move-out" and number >= MOST_SLOW_ROUNDS
                    for file in (ours,) if spared else (ours, theirs):
                        times[file].append(milliseconds(file, damage))
                own = statistics.median(alone(bare, damage) for _ in range(MOST_SLOW_ROUNDS))
                print(f"| {name} | {figures(times[ours])} | {figures(times[theirs])} | {own:.2f} |")
            print(tight_loop(ours, 5))


if __name__ == "__main__":
    main()
