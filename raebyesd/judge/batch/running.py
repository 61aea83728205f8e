"""Deals a batch's rows to workers, here or on a cluster, and hands on each result once."""

from __future__ import annotations

import importlib.util
import queue
import tempfile
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import platformdirs

from raebyes.grades import Grade
from raebyes.grading import Worker, WorkerLost
from raebyes.link import RaebyesError, workspace_key
from raebyesd.checks.process import cores
from raebyesd.judge.batch import results
from raebyesd.judge.batch.plan import Dealer, Plan, Ticket
from raebyesd.judge.batch.results import Result, Results
from raebyesd.judge.batch.rows import Reader


class Seat(Protocol):
    """Where one case is judged at a time."""

    def grade(self, case: dict[str, Any]) -> Grade: ...

    def interrupt(self) -> None: ...

    def close(self) -> None: ...


class _LocalSeat:
    def __init__(self) -> None:
        self._worker, self._interrupted = Worker(), False

    def grade(self, case: dict[str, Any]) -> Grade:
        try:
            return self._worker.grade(case)
        except WorkerLost:
            if self._interrupted:
                raise
        # The kernel may have killed it for the memory that its neighbours took.
        return self._worker.grade(case)

    def interrupt(self) -> None:
        self._interrupted = True
        self._worker.interrupt()

    def close(self) -> None:
        self._worker.close()


def seats(ray: str | None, jobs: int | None, rows: int) -> AbstractContextManager[Sequence[Seat]]:
    if not ray:
        return nullcontext([_LocalSeat() for _ in range(min(jobs or cores(), rows))])
    if importlib.util.find_spec("ray") is None:
        raise RaebyesError("--ray needs Ray, here and on every node: install raebyes[ray].")
    from raebyesd.judge.batch import cluster

    return cluster.seats(ray, jobs)


class Batch:
    def __init__(self, plan: Plan, results: Results) -> None:
        self._plan, self.results = plan, results
        self.size = len(plan.tickets)
        self._dealer = Dealer(plan.tickets, {each["key"] for each in results})
        self.left = len(self._dealer)

    def run(self, seats: Sequence[Seat]) -> Generator[Result, None, None]:
        """The results of the rows that had none, as they come."""
        graded: queue.SimpleQueue[tuple[Ticket, Grade]] = queue.SimpleQueue()
        threads = [threading.Thread(target=self._work, args=(seat, graded), daemon=True) for seat in seats]
        try:
            for thread in threads:
                thread.start()
            for _ in range(self.left):
                yield self.results.add(*graded.get())
        finally:
            self._dealer.drop()
            while busy := [
                (seat, each) for seat, each in zip(seats, threads, strict=True) if each.is_alive()
            ]:
                for seat, _thread in busy:
                    seat.interrupt()
                busy[0][1].join(0.1)

    def _work(self, seat: Seat, graded: queue.SimpleQueue[tuple[Ticket, Grade]]) -> None:
        ticket = None
        while ticket := self._dealer.next_after(ticket):
            try:
                case = self._plan.load(ticket)
                grade = Grade.unjudged("error", case) if isinstance(case, str) else seat.grade(case)
            except Exception as error:  # or the batch would wait for this row for ever
                grade = Grade.unjudged("fault", str(error) or repr(error))
            graded.put((ticket, grade))
        seat.close()


@contextmanager
def opened(rows: Reader, output: Path | None) -> Iterator[Batch]:
    """With no `output`, the results are kept only until the batch has ended."""
    with tempfile.TemporaryFile() as spool:
        plan = Plan(rows, spool)
        file = output or _journal(plan)
        with results.opened(file, plan.tickets) as kept:
            yield Batch(plan, kept)
            if not output:
                file.unlink()


def _journal(plan: Plan) -> Path:
    folder = platformdirs.user_state_path("raebyes") / "batches"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{workspace_key(' '.join(each.key for each in plan.tickets))}.jsonl"
