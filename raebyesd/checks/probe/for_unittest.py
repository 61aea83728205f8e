"""Reports each outermost unittest session, under the ids that pytest gives the same tests."""

from __future__ import annotations

import os
import re
import sys
import unittest
from contextlib import contextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from .project import Project
from .session import PASSED, UNFINISHED, Outcome, Session, armed, failure, overall

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import ModuleType

_HOME = "_raebyes_home"
_FIXTURE = re.compile(r"(setUp|tearDown)(?:Class|Module) \((.*)\)")
_FRAME = re.compile(r'^  File "(.*)", line \d+.*\n(?:   .*\n)*', re.MULTILINE)


def attach(project: Project, module: ModuleType) -> None:
    # A project's own `unittest` can say anything, so it gets no report.
    if project.relative(module.__file__ or "<") is None:
        hooks = _Hooks(project)
        _wrap(module.TestProgram, "__init__", hooks.program)
        _wrap(module.TestProgram, "runTests", hooks.run_program)
        _wrap(module.TextTestRunner, "run", hooks.run_runner)
        _wrap(module.TestLoader, "loadTestsFromModule", hooks.load)


def _wrap(owner: type, name: str, hook: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return hook(original, *arguments, **options)

    setattr(owner, name, wrapper)


class _Hooks:
    def __init__(self, project: Project) -> None:
        self._project = project
        # A session that has begun, and whose tests have not yet started.
        self._loading: Session | None = None

    @contextmanager
    def _session(self) -> Iterator[None]:
        if not armed(self._project):
            yield
            return
        session = self._loading = Session(self._project)
        try:
            yield
        finally:
            self._loading = None
            session.close()

    def _watched(self, suite: Any) -> Any:
        session, self._loading = self._loading, None
        return suite if session is None else _Watched(session, suite)

    def program(self, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self._session():
            return original(*arguments, **options)

    def run_program(self, original: Callable[..., Any], program: Any) -> Any:
        program.test = self._watched(program.test)
        return original(program)

    def run_runner(self, original: Callable[..., Any], runner: Any, test: Any) -> Any:
        if not armed(self._project):
            return original(runner, test)
        with self._session():
            return original(runner, self._watched(test))

    def load(self, original: Callable[..., Any], loader: Any, module: Any, *more: Any, **options: Any) -> Any:
        """Like pytest, name a class after the module that it was found in, even if that imported it."""
        suite = original(loader, module, *more, **options)
        file = getattr(module, "__file__", None)
        if file and (self._loading or armed(self._project)):
            names = {id(value): name for name, value in vars(module).items()}
            for test in _leaves(suite):
                if id(type(test)) in names and isinstance(test, unittest.TestCase):
                    vars(test).setdefault(_HOME, (file, names[id(type(test))]))
        return suite


def _leaves(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from _leaves(member)
    elif suite is not None:
        yield suite


class _Watched(unittest.TestSuite):
    """Stands between the runner and its suite, where the result object can be reached."""

    def __init__(self, session: Session, suite: Any) -> None:
        super().__init__([suite])
        self._recorder = _Recorder(session)
        self._prune(self)

    def _prune(self, suite: Any) -> None:
        """In place, since a project's own kind of suite may set things up for its tests."""
        kept = []
        for member in suite:
            if isinstance(member, unittest.BaseTestSuite):
                self._prune(member)
            elif not self._recorder.collect(member):
                continue
            kept.append(member)
        suite._tests = kept

    def run(self, result: Any, debug: bool = False) -> Any:
        self._recorder.listen(result)
        super().run(result, debug)
        self._recorder.session.end()
        return result


class _Recorder:
    def __init__(self, session: Session) -> None:
        self.session = session
        # By `id()`, since equal test cases may be different tests. No test is kept alive for it.
        self._ids: dict[int, str] = {}
        self._scopes: dict[str, list[str]] = {}
        self._running: dict[str, tuple[list[Outcome], list[Outcome]]] = {}
        self._failed: set[str] = set()

    def collect(self, test: Any) -> bool:
        kind = type(test)
        if kind.__module__ == "unittest.loader":
            self._note_unloaded(test)
            return True
        name, origin, line = self._describe(test)
        if not self.session.collect(name, origin, line):
            return False
        self._ids[id(test)] = name
        for scope in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
            self._scopes.setdefault(scope, []).append(name)
        return True

    def _describe(self, test: Any) -> tuple[str, str, int]:
        place, kind = self.session.project.name, type(test)
        doctest, function = getattr(test, "_dt_test", None), getattr(test, "_testFunc", None)
        if doctest is not None:
            name = f"{place(doctest.filename or doctest.name)}::{doctest.name}"
            return name, name, 0 if doctest.lineno is None else doctest.lineno + 1
        if hasattr(function, "__code__"):
            name = f"{place(function.__code__.co_filename)}::{function.__name__}"  # type: ignore[union-attr]
            return (name, *self.session.origin(name, function, None))
        module = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
        file, owner = getattr(test, _HOME, (module, kind.__name__))
        method = getattr(test, "_testMethodName", "runTest")
        name = f"{place(file)}::{owner}::{method}"
        return (name, *self.session.origin(name, getattr(kind, method, None), kind))

    def _note_unloaded(self, test: Any) -> None:
        """The loader stands a made-up test in for a module that failed or skipped on import."""
        name, error = test._testMethodName, getattr(test, "_exception", None)
        frames = list(_FRAME.finditer(str(error)))
        if error is None:
            outcome = Outcome("skipped", "", getattr(getattr(test, name), "__unittest_skip_why__", ""))
        elif frames:
            kind, _, message = str(error)[frames[-1].end() :].partition(":")
            outcome = Outcome("failed", kind.strip().rpartition(".")[2], message, str(error))
        else:
            outcome = failure(error)
        stems = [os.path.join(folder, *name.split(".")) for folder in sys.path]
        files = [stem + end for stem in stems for end in (".py", "") if os.path.exists(stem + end)]
        paths = map(self.session.project.relative, files + [frame.group(1) for frame in frames])
        self.session.unloaded(next(filter(None, paths), name), outcome)

    def listen(self, result: Any) -> None:
        if self.session.selecting:
            result.failfast = False
        events: dict[str, Callable[..., None]] = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": lambda test: self._add(test, PASSED),
            "addError": lambda test, error: self._add(test, failure(error[1])),
            "addFailure": lambda test, error: self._add(test, failure(error[1])),
            "addSkip": lambda test, reason: self._add(test, Outcome("skipped", "", str(reason))),
            "addExpectedFailure": lambda test, _: self._add(test, Outcome("skipped", "", "expected to fail")),
            "addUnexpectedSuccess": lambda test: self._add(
                test, Outcome("failed", "Failed", "Unexpected success")
            ),
            "addSubTest": lambda _, test, error: self._add(test, failure(error[1]) if error else PASSED),
        }
        for name, event in events.items():
            if hasattr(result, name):
                setattr(result, name, partial(_both, event, getattr(result, name)))

    def _start(self, test: Any) -> None:
        name = self._ids.get(id(test))
        if name is not None:
            self._running[name] = ([], [])
            self._send(name, UNFINISHED)

    def _add(self, test: Any, outcome: Outcome) -> None:
        subtest = type(test).__name__ == "_SubTest"
        name = self._ids.get(id(test.test_case if subtest else test))
        fixture = _FIXTURE.fullmatch(test.description) if type(test).__name__ == "_ErrorHolder" else None
        if fixture:
            names = self._scopes.get(fixture.group(2), [])
            for each in names if fixture.group(1) == "setUp" else names[-1:]:
                self._send(each, outcome)
        elif name in self._running:
            self._running[name][subtest].append(outcome)
        elif name is not None:
            self._send(name, outcome)

    def _stop(self, test: Any) -> None:
        name = self._ids.pop(id(test), "")
        parts, subtests = self._running.pop(name, ([], []))
        if parts or subtests:
            self._send(name, overall(parts, subtests))

    def _send(self, name: str, outcome: Outcome) -> None:
        # A suite may hold one test twice, and a later pass must not hide a failure.
        if name not in self._failed:
            self.session.outcome(name, outcome)
        if outcome.kind == "failed" and outcome is not UNFINISHED:
            self._failed.add(name)


def _both(ours: Callable[..., None], theirs: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    ours(*arguments, *options.values())
    return theirs(*arguments, **options)
