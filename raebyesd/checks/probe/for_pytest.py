"""Gives each outermost pytest session a plugin that reports what its tests really did."""

from __future__ import annotations

import os
import re
from functools import wraps
from typing import TYPE_CHECKING, Any

from . import ARMED
from .project import Project
from .session import PASSED, UNFINISHED, Outcome, Session, armed, failure, overall

if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from types import ModuleType
    from typing import TypeVar

    Hook = TypeVar("Hook")
    Wrapper = Generator[None, Any, None]

_NO_TESTS = 5
_DOCTEST_ERRORS = ("DocTestFailure", "UnexpectedException", "MultipleDoctestFailures")


def attach(project: Project, module: ModuleType) -> None:
    parse = module.Config.parse

    @wraps(parse)
    def parse_with_plugin(config: Any, *arguments: Any, **options: Any) -> Any:
        if armed(project):
            session = Session(project)
            config.add_cleanup(session.close)
            config.pluginmanager.register(_Plugin(session), "raebyes")
        return parse(config, *arguments, **options)

    module.Config.parse = parse_with_plugin


def _hook(**options: bool) -> Callable[[Hook], Hook]:
    """`pytest.hookimpl`, which does not exist yet while pytest is being imported."""
    from pluggy import HookimplMarker

    return HookimplMarker("pytest")(**options)  # type: ignore[call-overload,no-any-return]


class _Plugin:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ids: dict[Any, str] = {}
        self._by_node: dict[str, str] = {}
        # For each running test: its reports so far, each with the exception that lay behind it.
        self._phases: dict[Any, list[tuple[Any, Outcome | None]]] = {}
        self._raised: dict[Any, Outcome] = {}

    @_hook(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        error = _exception((yield))
        if error is not None and type(error).__name__ == "ConftestImportFailure":
            folder = os.path.dirname(str(vars(error)["path"]))
            self._session.unloaded(self._session.project.name(folder), failure(_cause(error)))
            self._session.end()

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        if self._session.selecting:
            vars(config.option).update(maxfail=0, continue_on_collection_errors=True, stepwise=False)
            config.option.collectonly |= self._session.collecting_only
        yield

    @_hook(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Any) -> None:
        """Workers collect and run the tests, so each reports as a session of its own."""
        for spec in specs:
            spec.env[ARMED] = self._session.project.folder

    @_hook(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        result = yield
        error = _exception(result)
        if error is not None:
            self._session.unloaded(self._path(collector), failure(_cause(error)))
            return
        report = result.get_result()
        if report.skipped:
            self._session.unloaded(self._path(collector), _skip(report))
        elif report.failed:
            raised = getattr(getattr(report, "call", None), "excinfo", None)
            outcome = failure(_cause(raised.value)) if raised else _failure_in(report)
            self._session.unloaded(self._path(collector), outcome)

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> Wrapper:
        taken = [item for item in session.items if self._collect(item)]
        if len(taken) < len(session.items):
            left = set(session.items).difference(taken)
            session.config.hook.pytest_deselected(items=[item for item in session.items if item in left])
            session.items[:] = taken
        yield

    def _path(self, node: Any) -> str:
        return self._session.project.name(str(getattr(node, "path", None) or node.fspath))

    def _collect(self, item: Any) -> bool:
        import pytest

        # Not the node id: that depends on pytest's root folder, and xdist adds to it.
        chain = item.listchain()
        start = max((at for at, node in enumerate(chain) if isinstance(node, pytest.File)), default=0) + 1
        classes = [node.name for node in chain[start:-1] if node.name != "()"]
        name, bracket, parameters = item.name.partition("[")
        stem = "::".join([self._path(item), *classes, name])
        self._ids[item] = self._session.identify(stem, bracket + parameters)
        self._by_node[item.nodeid] = self._ids[item]
        if isinstance(item, pytest.Function):
            function = getattr(item.cls, name, None) or item.obj
            return self._session.collect(self._ids[item], *self._session.origin(stem, function, item.cls))
        line = getattr(getattr(item, "dtest", None), "lineno", None)
        return self._session.collect(self._ids[item], stem, 0 if line is None else line + 1)

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> Wrapper:
        # A plugin that retries a test starts again here, and the last attempt counts.
        self._phases[item] = []
        self._raised.pop(item, None)
        if item in self._ids:
            self._session.outcome(self._ids[item], UNFINISHED)
        yield

    @_hook(hookwrapper=True, trylast=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> Wrapper:
        self._note(pyfuncitem, (yield))

    @_hook(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        self._note(item, (yield))

    def _note(self, item: Any, result: Any) -> None:
        """Seen from inside the other hooks, before any of them can swallow it."""
        error = _exception(result) or next((each.value for each in _waiting(item)), None)
        if error is not None:
            self._raised[item] = failure(error)

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        raised = call.excinfo or next(iter(_waiting(item)), None)
        result = yield
        if item not in self._ids or _exception(result) is not None:
            return
        raised = call.excinfo or raised
        self._phases.setdefault(item, []).append((result.get_result(), raised and failure(raised.value)))
        if call.when == "teardown":
            self._session.outcome(self._ids[item], self._judge(item))

    @_hook()
    def pytest_runtest_logreport(self, report: Any) -> None:
        """A plugin may fail a test with a report of its own making."""
        if report.failed and report.nodeid in self._by_node:
            self._session.overrule(self._by_node[report.nodeid], _failure_in(report))

    def _judge(self, item: Any) -> Outcome:
        phases, raised = self._phases.pop(item), self._raised.pop(item, None)
        around = [_phase(report, error) for report, error in phases if report.when != "call"]
        calls = [(report, error) for report, error in phases if report.when == "call"]
        if not calls:
            return overall([*around, Outcome("not_run")], [])
        # Subtests report first, and the test that holds them last.
        *subtests, (report, error) = calls
        return overall([_phase(report, error or raised), *around], [_phase(*each) for each in subtests])

    @_hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Wrapper:
        if self._session.selecting and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0
        yield
        self._session.end()


def _phase(report: Any, raised: Outcome | None) -> Outcome:
    if report.skipped or (hasattr(report, "wasxfail") and not report.failed and raised is None):
        return _skip(report)
    if raised is not None and report.failed and raised.error in _DOCTEST_ERRORS:
        # The exception names only the doctest. The report lists its source, then says what went wrong.
        return raised._replace(message=re.sub(r"(?m)^\d{3,} .*\n", "", str(report.longrepr)))
    if raised is not None:
        return raised
    return PASSED if report.passed else _failure_in(report)


def _skip(report: Any) -> Outcome:
    if hasattr(report, "wasxfail"):
        return Outcome("skipped", "", f"expected to fail: {report.wasxfail}".rstrip(": "))
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return Outcome("skipped", "", reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason)


def _failure_in(report: Any) -> Outcome:
    return Outcome("failed", "Failed", str(report.longrepr))


def _waiting(item: Any) -> list[Any]:
    """A TestCase's exceptions stay on the item until pytest's own hook moves them to the call."""
    return getattr(item, "_excinfo", None) or []


def _exception(result: Any) -> BaseException | None:
    return result.excinfo[1] if result.excinfo else None


def _cause(error: BaseException) -> BaseException:
    """The project's own exception, which pytest wraps when it happens on import."""
    wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    inner = error.__cause__ or error.__context__
    return _cause(inner) if wrapped and inner else error
