"""Loads the rest of the probe under names that are no file's, so a project's coverage leaves it out."""

from __future__ import annotations

import _imp
import sys
from importlib.machinery import FileFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        code = self.get_code(module.__name__)
        assert code is not None
        _imp._fix_co_filename(code, f"<{module.__name__}>")  # type: ignore[attr-defined]
        del module.__file__
        exec(code, vars(module))


def start(folder: str) -> None:
    package = f"{folder}/{__package__}"
    sys.path_importer_cache[package] = FileFinder(package, (_Loader, [".py"]))
    from . import startup

    startup.install(folder)
