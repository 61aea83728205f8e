"""The session, on a thread of its own. It reaches the screen only by messages."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from threading import Event as Flag

from textual.message import Message

from raebyes.link import RaebyesError
from raebyes_agent import runs
from raebyes_agent.events import Asked, Changed, Ended, Event, OnEvent
from raebyes_agent.session import Session
from raebyes_agent.settings import Approve

Opener = Callable[[OnEvent, Approve], Session]

REMEMBERED_RUNS = 20


@dataclass
class Happened(Message):
    event: Event


@dataclass
class Started(Message):
    """With the tasks of earlier runs, the oldest first."""

    tasks: list[str]


@dataclass
class Listed(Message):
    paths: list[str]


@dataclass
class Diffed(Message):
    diff: str


@dataclass
class Asking(Message):
    command: str
    answer: Future[bool]


@dataclass
class Finished(Message):
    """A job is over. `waiting`: there is a result that may be applied."""

    error: Exception | None
    waiting: bool


class Driver:
    def __init__(self, post: Callable[[Message], object]) -> None:
        self._post = post
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._session: Session | None = None
        self._question: Future[bool] = Future()
        self._in_turn, self._closing = Flag(), Flag()

    def open(self, opener: Opener) -> None:
        def job() -> None:
            self._session = session = opener(self._hear, self._approve)
            self._post(Listed(session.host.files()))
            self._post(Started(_earlier_tasks(session.root)))

        self._thread.submit(self._report, job)

    def send(self, task: str) -> None:
        self._in_turn.set()
        self._submit(lambda session: session.send(task))

    def keep(self) -> None:
        self._submit(Session.keep)

    def revert(self) -> None:
        self._submit(lambda session: self._hear(session.run.revert()))

    def diff(self) -> None:
        self._submit(lambda session: self._post(Diffed(session.run.diff())))

    def interrupt(self) -> None:
        # Outside a turn, an interrupt would end the next one.
        if self._session and self._in_turn.is_set():
            self._session.interrupt()
        self._question.cancel()

    def close(self) -> Session | None:
        self._closing.set()
        self.interrupt()
        self._thread.shutdown(cancel_futures=True)
        if self._session:
            self._session.close()
        return self._session

    def _submit(self, job: Callable[[Session], object]) -> None:
        self._thread.submit(self._report, lambda: self._session and job(self._session))

    def _report(self, job: Callable[[], object]) -> None:
        try:
            job()
            run = self._session and self._session.run
            self._post(Finished(None, bool(run and run.keepable and run.pending())))
        except Exception as error:
            self._post(Finished(error, False))

    def _hear(self, event: Event) -> None:
        if isinstance(event, Ended):
            self._in_turn.clear()
        if isinstance(event, Changed) and self._session:
            self._post(Listed(self._session.host.files()))
        self._post(Happened(event))

    def _approve(self, command: str) -> bool:
        self._question = question = Future[bool]()
        if self._closing.is_set():
            return False
        self._post(Asking(command, question))
        with suppress(CancelledError):
            return question.result()
        return False


def _earlier_tasks(root: str) -> list[str]:
    tasks: list[str] = []
    for name in runs.names(root)[-REMEMBERED_RUNS:]:
        with suppress(RaebyesError):  # `agent runs list` says which are damaged
            tasks += (each.text for each in runs.Run.load(root, name).all(Asked))
    return tasks
