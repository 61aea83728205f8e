"""Seats on a Ray cluster. A node needs RAEBYES and the project's dependencies, and no shared disk."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import ray

import raebyes
from raebyes.grades import Grade
from raebyes.grading import Worker, WorkerLost
from raebyes.link import RaebyesError, workspace_key
from raebyesd.workspace import git

MOST_TRIES = 4
MOST_PACKS = 16


@contextmanager
def seats(address: str, jobs: int | None) -> Iterator[list[_Seat]]:
    """By default, one for each of the cluster's CPUs."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise RaebyesError(f"Cannot reach Ray at {address}: {error}") from error
    try:
        if not (count := jobs or int(ray.cluster_resources().get("CPU", 0))):
            raise RaebyesError("The cluster has no CPU yet. If it scales up on demand, give --jobs.")
        task = ray.remote(num_cpus=1, max_retries=MOST_TRIES - 1, retry_exceptions=[WorkerLost])(_on_node)
        lock, shipped = threading.Lock(), lru_cache(MOST_PACKS)(lambda *given: ray.put(_pack(*given)))

        def submit(case: dict[str, Any]) -> Any:
            with lock:
                pack = shipped(case["repository"], *_commits(case))
            # In a list, so that a node fetches it only if it has to.
            return task.remote(raebyes.__version__, case, [pack])

        yield [_Seat(submit) for _ in range(count)]
    finally:
        ray.shutdown()


class _Seat:
    def __init__(self, submit: Callable[[dict[str, Any]], Any]) -> None:
        self._submit = submit
        self._running: Any = None

    def grade(self, case: dict[str, Any]) -> Grade:
        self._running = self._submit(case)
        try:
            grade: Grade = ray.get(self._running)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip().partition("\n")[0]
            return Grade.unjudged("fault", f"The cluster could not judge it: {cause}", case["base"])
        finally:
            self._running = None
        return grade

    def interrupt(self) -> None:
        if running := self._running:
            ray.cancel(running, force=True)

    def close(self) -> None:
        pass


def _commits(case: dict[str, Any]) -> list[str]:
    return list(filter(None, (case["base"], case["head"])))


def _pack(repository: str, *commits: str) -> bytes:
    """These commits' files, without their history."""
    objects = git.ask(Path(repository), "rev-list", "--objects", "--no-object-names", "--no-walk", *commits)
    code, pack, complaint = git.attempt(
        Path(repository), "pack-objects", "--stdout", "-q", lines=objects.split()
    )
    if code:
        raise RaebyesError(f"Cannot pack {repository} for the cluster: {complaint}")
    return pack


@cache
def _worker() -> Worker:
    """Ray keeps a process for many tasks, and this with it."""
    return Worker()


def _on_node(version: str, case: dict[str, Any], packs: list[Any]) -> Grade:
    if version != raebyes.__version__:
        raise RaebyesError(f"A node has RAEBYES {raebyes.__version__}, and this is {version}.")
    worker, commits = _worker(), _commits(case)
    if not _has(Path(case["repository"]), commits):
        # The worker's folder goes with it, however this process ends.
        root = Path(worker.ready(), workspace_key(" ".join(commits)), os.path.basename(case["repository"]))
        if not root.exists():
            _unpack(ray.get(packs[0]), commits, root)
        case = case | {"repository": str(root)}
    return worker.grade(case)


def _has(root: Path, commits: list[str]) -> bool:
    """A node's own checkout lends its ignored dependencies."""
    with suppress(OSError):
        return (root / ".git").exists() and all(git.commit_of(root, each) for each in commits)
    return False


def _unpack(pack: bytes, commits: list[str], root: Path) -> None:
    root.mkdir(parents=True)
    git.ask(
        root, "init", "-q", "--template=", f"--object-format={'sha1' if len(commits[0]) == 40 else 'sha256'}"
    )
    (root / ".git/shallow").write_text("".join(f"{each}\n" for each in commits))
    (root / ".git/objects/pack/pack-shipped.pack").write_bytes(pack)
    git.ask(root, "index-pack", ".git/objects/pack/pack-shipped.pack")
