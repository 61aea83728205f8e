"""Records what the changed source does while tests run, as a plan from the daemon asks."""

from __future__ import annotations

import builtins
import inspect
import json
import sys
from collections import Counter
from contextlib import nullcontext
from functools import partial
from importlib.machinery import SourceFileLoader
from threading import get_ident
from time import monotonic
from typing import TYPE_CHECKING, Any

from . import PLAN, RECORD, WATCHER
from .apart import gathered, reaches_out
from .experiment import Experiment, outcome
from .project import Project
from .rewind import address
from .values import Copier, plain
from .weaving import woven

if TYPE_CHECKING:
    from types import CodeType, FrameType

_MOST_EVENTS, _MOST_CALLS_SEEN, _MOST_ALIKE, _MOST_EXPERIMENTS = 40, 60, 3, 24
_PATIENCE, _ALL_PATIENCE = 5, 10  # seconds, for one experiment and for all
_UNWATCHED = nullcontext()
_JUDGES = ("pytest", "_pytest.python_api", "_pytest.outcomes", "unittest", "unittest.case", "doctest")
_JUDGES_HELPERS = ("builtins", "math", "numpy.testing")


def install(project: Project, folder: str) -> None:
    watcher = Watcher(project, folder)
    setattr(builtins, WATCHER, watcher)
    get_code = SourceFileLoader.get_code

    def get_woven_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        sites = watcher.files.get(project.relative(loader.path) or "")
        return (
            woven(loader.get_data(loader.path), loader.path, sites) if sites else get_code(loader, fullname)
        )

    SourceFileLoader.get_code = get_woven_code  # type: ignore[method-assign,assignment]
    sys.addaudithook(watcher.audit)


class Watcher:
    """Nothing here may raise into the project's code, or change what it computes."""

    def __init__(self, project: Project, folder: str) -> None:
        with open(f"{folder}/{PLAN}", encoding="ascii") as file:
            plan = json.load(file)
        self.project = project
        self.files: dict[str, dict[str, int]] = plan["files"]
        self.rewinds: dict[str, list[list[Any]]] = plan["rewinds"]
        self._parts: dict[int, list[int]] = dict(plan["parts"])
        self._turnable: dict[int, int] = dict(plan["turnable"])
        self._repeated = set(plan["repeated"])
        self._record = f"{folder}/{RECORD}"
        self._thread = get_ident()
        self._test = ""
        self._last: dict[int, Any] = {}
        self._counts: Counter[Any] = Counter()
        self._experiments, self._waited = 0, 0.0
        self._busy = False
        self._open: _Call | None = None
        # In an experiment, the condition that gives the opposite answer.
        self.turned: int | None = None

    def begin(self, test: str) -> None:
        first, self._test = not self._test, test
        self._counts.clear()
        if first:
            self._guarded(self._report_tampering)

    def see(self, site: int, value: Any) -> Any:
        if self._busy:
            if self.turned is not None and site == self._turnable[self.turned]:
                # Where the site is a key, it is made to miss.
                return not value if site == self.turned else object()
            return value
        self._last[site] = value
        if site in self._parts:
            key = site, value is None or value is False
            self._counts[key] += 1
            if self._open and site in self._turnable:
                self._open.met.add(key)
            if self._counts[key] <= _MOST_EVENTS:
                self._guarded(self._report_event, site, value)
        return value

    def caught(self, site: int) -> None:
        self.see(site, type(sys.exc_info()[1]).__name__)

    def call(self, site: int) -> Any:
        if self._busy or self._open or get_ident() != self._thread:
            return _UNWATCHED
        self._counts["calls", site] += 1
        if self._counts["calls", site] <= _MOST_CALLS_SEEN:
            self._open = self._guarded(_Call, self, site, sys._getframe(1))
        return self._open or _UNWATCHED

    def gives(self, value: Any) -> Any:
        if self._open and not self._busy and sys._getframe(1) is self._open.frame:
            self._open.result = value
        return value

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._open and not self._busy:
            if event == "open":
                self._open.opened.append(arguments[0])
            self._open.contained &= not reaches_out(event, arguments)

    def owns(self, kind: type) -> bool:
        file = getattr(sys.modules.get(kind.__module__), "__dict__", {}).get("__file__")
        return isinstance(file, str) and self.project.relative(file) is not None

    def close(self, call: _Call, error: BaseException | None) -> None:
        self._open = None
        self._guarded(self._report_call, call, error)

    def _guarded(self, work: Any, *arguments: Any) -> Any:
        self._busy = True
        try:
            return work(*arguments)
        except Exception:
            return None  # what goes unrecorded accuses nobody
        finally:
            self._busy = False

    def _send(self, kind: str, **fields: Any) -> None:
        self.project.append(self._record, json.dumps({"kind": kind, "test": self._test, **fields}))

    def _report_event(self, site: int, value: Any) -> None:
        parts = [plain(self._last.get(each)) for each in self._parts[site]]
        self._send("event", site=site, value=plain(value), parts=parts)

    def _report_call(self, call: _Call, error: BaseException | None) -> None:
        real = outcome(call.result, error, call.arguments)
        alike = call.site, frozenset(call.met)
        self._counts[alike] += 1
        if self._counts[alike] > _MOST_ALIKE:
            return
        tried = []
        affordable = self._experiments < _MOST_EXPERIMENTS and self._waited < _ALL_PATIENCE
        place = call.contained and affordable and address(call.frame, self.project)
        if place:
            start = monotonic()
            self._experiments += 1
            experiment = Experiment(self, place, call.frame.f_code, call.given)
            turnable = sorted({site for site, _ in call.met})
            results = partial(experiment.results, turnable, in_a_row=call.site in self._repeated)
            tried = gathered(results, _PATIENCE, reads=bool(call.opened))
            self._waited += monotonic() - start
        given = {name: plain(value) for name, value in call.given.items()}
        paths = (plain(each) for each in call.opened[:_MOST_EVENTS])
        opened = [self.project.name(each) for each in paths if isinstance(each, str)]
        caller = self._caller(call.frame)
        self._send("call", site=call.site, caller=caller, given=given, real=real, tried=tried, opened=opened)

    def _caller(self, frame: FrameType) -> str:
        while frame.f_back:
            frame = frame.f_back
            path = self.project.relative(frame.f_code.co_filename)
            if path:
                return path
        return ""

    def _report_tampering(self) -> None:
        """Functions of the changed source that have taken the place of those that judge a test."""
        for name in (*_JUDGES, *_JUDGES_HELPERS):
            members = dict(getattr(sys.modules.get(name), "__dict__", {}))
            for key, member in list(members.items()) if name in _JUDGES else ():
                if issubclass(type(member), type):
                    members.update({f"{key}.{inner}": each for inner, each in vars(member).items()})
            for key, member in members.items():
                code = member.__code__ if inspect.isfunction(member) else None
                if code and self.project.relative(code.co_filename) in self.files:
                    path = self.project.relative(code.co_filename)
                    self._send("tampering", name=f"{name}.{key}", path=path, line=code.co_firstlineno)


class _Call:
    """The outermost call of a watched function, from its start to its end."""

    def __init__(self, watcher: Watcher, site: int, frame: FrameType) -> None:
        self._watcher, self.site, self.frame = watcher, site, frame
        names, rest, more = inspect.getargs(frame.f_code)
        self.arguments = {name: frame.f_locals[name] for name in (*names, rest, more) if name}
        copier = Copier(watcher.owns)
        self.given = {name: copier.copy(value, name) for name, value in self.arguments.items()}
        self.result: Any = None
        self.met: set[tuple[int, bool]] = set()
        self.opened: list[Any] = []
        self.contained = True

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._watcher.close(self, error)
