"""Sets the probe up in a new interpreter, and meets each test runner as it is imported."""

from __future__ import annotations

import os
import sys

from . import ARMED, WATCH, reads
from .finders import find_after
from .project import Project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# A runner's module, and ours whose `attach` adapts it.
RUNNERS = {"_pytest.config": "for_pytest", "unittest": "for_unittest"}


def install(folder: str) -> None:
    project = Project(folder)
    if project.workspace != project.root:
        from . import redirect

        redirect.install(project)
    sys.meta_path.insert(0, _RunnerFinder(project))
    if os.environ.get(ARMED) == folder:
        _heed_interrupts()
    for name in RUNNERS.keys() & sys.modules.keys():
        _attach(project, sys.modules[name])
    reads.install(project)
    if WATCH in os.environ:
        from . import watching

        watching.install(project, os.environ[WATCH])


def _heed_interrupts() -> None:
    """A daemon that a shell started in the background ignores Ctrl-C, and its children inherit that."""
    signal = __import__("_signal")
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _attach(project: Project, module: ModuleType) -> None:
    __import__(f"{__package__}.{RUNNERS[module.__name__]}", fromlist=["attach"]).attach(project, module)


class _RunnerFinder:
    def __init__(self, project: Project) -> None:
        self._project = project

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in RUNNERS:
            return None
        spec = find_after(self, name, path, target)
        if spec is None or spec.loader is None:
            return spec
        loader, execute = spec.loader, spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            del loader.exec_module
            execute(module)
            _attach(self._project, module)

        loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec
