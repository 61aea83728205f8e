"""Makes a scratch copy import its own source, where an editable install points at the workspace."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

from .finders import find_after
from .project import Project, below

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


def install(project: Project) -> None:
    redirect = _Redirect(project)
    sys.path[:] = [redirect.moved(entry) if entry.startswith("/") else entry for entry in sys.path]
    sys.path.extend(path for path in map(redirect.moved, _dropped(project)) if os.path.isdir(path))
    for name, module in list(sys.modules.items()):
        # These finders look for the file before they answer, and the workspace may no longer have it.
        if name.startswith("__editable__"):
            redirect.move_values(getattr(module, "MAPPING", {}))
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(redirect.moved, folders)
        elif name == "editables.redirector":
            redirect.move_values(getattr(module.RedirectingFinder, "_redirections", {}))
        elif isinstance(vars(module).get("__path__") if hasattr(module, "__dict__") else None, list):
            module.__path__[:] = map(redirect.moved, module.__path__)
    sys.meta_path.insert(0, redirect)


def _dropped(project: Project) -> list[str]:
    """Folders that a `.pth` file names, and that Python passed over because the workspace lacks them."""
    lines: list[str] = []
    for folder in sys.path:
        names = os.listdir(folder) if folder.endswith("site-packages") and os.path.isdir(folder) else []
        for path in (f"{folder}/{name}" for name in sorted(names) if name.endswith(".pth")):
            if os.path.isfile(path) and os.access(path, os.R_OK):
                with open(path, "rb") as file:
                    lines += os.fsdecode(file.read()).splitlines()
    return [line for line in lines if below(line, project.workspace) and not os.path.exists(line)]


class _Redirect:
    """The last resort, for every other finder and for folders of links into the workspace."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._folders: dict[str, str] = {}

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        return os.path.join(self._folders[folder], name)

    def moved(self, path: str) -> str:
        project, real = self._project, self._real(path)
        inner = below(real, project.workspace)
        if inner is None or project.installed(real) or below(real, project.root):
            return path
        copy = os.path.normpath(f"{project.root}/{inner}")
        return path if self._real(copy) == real else copy

    def move_values(self, paths: dict[str, str]) -> None:
        paths.update({name: self.moved(path) for name, path in paths.items()})

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_after(self, name, path, target)
        if spec is None or not spec.origin or not spec.origin.endswith(".py"):
            return spec
        origin = self.moved(spec.origin)
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        copy = ModuleSpec(name, SourceFileLoader(name, origin), origin=origin)
        copy.has_location = True
        if spec.submodule_search_locations is not None:
            folders = [os.path.dirname(origin), *map(self.moved, spec.submodule_search_locations)]
            copy.submodule_search_locations = list(dict.fromkeys(folders))
        return copy
