"""One unattended task, tried once or several times. The command and the MCP tool share this."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from raebyes.link import RaebyesError
from raebyes_agent.events import Ended
from raebyes_agent.runs import Run
from raebyes_agent.session import Session


class Errand:
    def __init__(self, open_session: Callable[[], Session]) -> None:
        self._open_session = open_session
        self._session: Session | None = None
        self.interrupted = False

    def interrupt(self) -> None:
        self.interrupted = True
        if self._session:
            self._session.interrupt()

    def run(self, task: str, best_of: int = 1) -> Run:
        """Each attempt is a run of its own, from the same tree. So is the choice among them."""
        attempts = []
        for _ in range(best_of):
            with self._opened() as session:
                if best_of > 1 and "checks" not in session.host.abilities:
                    raise RaebyesError("This project has no checks, so no attempt could be chosen.")
                session.send(task)
            attempts.append(session.run)
            if self.interrupted:
                return session.run
        finished = {run.id: run for run in attempts if run.all(Ended)[-1].ending == "answered"}
        candidates = {name: run for name, run in finished.items() if run.changed.files}
        if best_of == 1 or not candidates:
            return attempts[-1]
        with self._opened() as session:
            session.choose(task, candidates)
        return session.run

    @contextmanager
    def _opened(self) -> Iterator[Session]:
        with self._open_session() as self._session:
            if self.interrupted:
                self._session.interrupt()
            yield self._session
