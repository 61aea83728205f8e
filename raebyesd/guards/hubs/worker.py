"""Surveys, made in a child process.

A busy thread makes every other wait 5 ms for the interpreter after each system call, and the vault has 2 ms
in all. So networkx and the scanning stay out of the daemon, which only sends the entries that changed and the
contents that the child asks for. The child ends when its input does, however the daemon ended.
"""

from __future__ import annotations

import gc
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any

from raebyes.link import RaebyesError
from raebyesd.guards.hubs.survey import Survey, survey
from raebyesd.imports.graph import code_of
from raebyesd.imports.readers import reader_of
from raebyesd.trees import Change, Entry, Tree

_NOTHING = Change(Tree.of({}), Tree.of({}))


class Worker:
    """For one thread at a time, though any may `close` it."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._sent = _NOTHING
        self._last: tuple[int, Survey] | None = None

    def survey(self, change: Change, threshold: int) -> Survey:
        if self._child and self._child.poll() is not None:
            self.close()
        change, last = Change(code_of(change.before), code_of(change.after)), self._last
        news = _news(self._sent.before, change.before)
        if last and last[0] == threshold and not news and not change.after.differing(self._sent.after):
            return last[1]
        trees = change.before, change.after
        if not self._child and all(
            sum(1 for path in each.entries if reader_of(path)) <= threshold for each in trees
        ):
            return Survey()  # too few files to hold a hub, and not worth a process
        try:
            answer = self._ask((news, _news(*trees), threshold), change)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise RaebyesError(f"The process that builds the import graph ended: {error!r}") from error
        self._sent, self._last = change, None
        if isinstance(answer, RaebyesError):
            raise answer
        if answer is None:
            assert last
            answer = last[1]
        self._last = threshold, answer
        return answer

    def _ask(self, request: object, change: Change) -> Survey | RaebyesError | None:
        """None for the same answer as before."""
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__], cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert child.stdin and child.stdout
        _send(child.stdin, request)
        while True:
            answer: tuple[bool, str] | Survey | RaebyesError | None = pickle.load(child.stdout)
            if not isinstance(answer, tuple):
                return answer
            is_new, digest = answer
            _send(child.stdin, (change.after if is_new else change.before).load(digest))

    def close(self) -> None:
        child, self._child, self._sent, self._last = self._child, None, _NOTHING, None
        if child:
            child.kill()
            child.wait()


def _news(old: Tree, new: Tree) -> dict[str, Entry | None]:
    return {path: new.entries.get(path) for path in new.differing(old)}


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve(source: IO[bytes], sink: IO[bytes]) -> None:
    def fetch(*wanted: object) -> Any:
        _send(sink, wanted)
        return pickle.load(source)

    before = Tree({}, lambda digest: fetch(False, digest))
    last: Survey | RaebyesError | None = None
    while True:
        news, changed, threshold = pickle.load(source)
        before = before.with_entries(news)
        after = Tree(before.with_entries(changed).entries, lambda digest: fetch(True, digest))
        answer: Survey | RaebyesError
        try:
            answer = survey(Change(before, after), threshold)
        except RaebyesError as error:
            answer = error
        _send(sink, None if answer == last else answer)
        last = answer


if __name__ == "__main__":
    gc.set_threshold(50_000)  # a graph is many objects and little garbage
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt, pickle.UnpicklingError):
        _serve(sys.stdin.buffer, sys.stdout.buffer)
