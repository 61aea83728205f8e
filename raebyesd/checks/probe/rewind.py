"""Finds a running function by name, and puts the old source's definitions back in a live process."""

from __future__ import annotations

import sys
from types import FunctionType
from typing import TYPE_CHECKING, Any

from .project import Project

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType, ModuleType

_LAYERS = ("fget", "__func__", "func", "__wrapped__")


def modules(project: Project) -> Iterator[tuple[str, ModuleType]]:
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        path = project.relative(file) if isinstance(file, str) else None
        if path:
            yield path, module


def address(frame: FrameType, project: Project) -> tuple[Any, str] | None:
    """The module or class that holds the function of this frame, and its name there."""
    for _, module in modules(project):
        members = list(vars(module).values())
        classes = [
            each for each in members if type(each) is not FunctionType and issubclass(type(each), type)
        ]
        for owner in (module, *(each for each in classes if each.__module__ == module.__name__)):
            for name, member in list(vars(owner).items()):
                found = next((each for each in layers(member) if _runs_in(each, frame)), None)
                if found and (owner is not module or layers(member)[-1].__module__ == module.__name__):
                    return owner, name
    return None


def layers(member: Any) -> list[Any]:
    """The plain functions in a property, a static method or a decorated function, outermost first."""
    found: list[Any] = []
    while len(found) < len(_LAYERS) and type(member).__module__ in ("builtins", "functools"):
        if type(member) is FunctionType:
            found.append(member)
        inner = (getattr(member, name, None) for name in _LAYERS)
        member = next((each for each in inner if each is not None), None)
        if member is None:
            break
    return found


def _runs_in(function: Any, frame: FrameType) -> bool:
    """One decorator's wrappers share their code, and differ in what they enclose."""
    if function.__code__ is not frame.f_code:
        return False
    cells = zip(frame.f_code.co_freevars, function.__closure__ or ())
    return all(frame.f_locals.get(name) is cell.cell_contents for name, cell in cells)


def rewind(project: Project, steps: dict[str, list[list[Any]]]) -> None:
    """A step is a class's name or none, old code for that place, and the names that the old code lacked."""
    loaded = list(modules(project))
    for path, module in loaded:
        before = dict(vars(module))
        for owner, code, added in steps.get(path, ()):
            if owner:
                _rewind_class(vars(module), owner, code, added)
            else:
                exec(code, vars(module))
        for name, was in before.items() if path in steps else ():
            for _, other in loaded if vars(module)[name] is not was else ():
                if vars(other).get(name) is was:
                    vars(other)[name] = vars(module)[name]


def _rewind_class(namespace: dict[str, Any], name: str, code: str, added: list[str]) -> None:
    """In place, so that the objects which the test has made get the old methods."""
    live = namespace[name]
    made: dict[str, Any] = {}
    exec(code, namespace, made)
    for each in added:
        if each in vars(live):
            delattr(live, each)
    for key, member in vars(made[name]).items():
        for function in layers(member):
            for free, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
                if free == "__class__":
                    cell.cell_contents = live
        if layers(member) or not key.startswith("__"):
            setattr(live, key, member)
