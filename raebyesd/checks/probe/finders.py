"""What the probe's import hooks share."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def find_after(
    finder: object, name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    """What the import would find without `finder`."""
    finders: list[object] = list(sys.meta_path)
    for other in finders[finders.index(finder) + 1 if finder in finders else 0 :]:
        spec: ModuleSpec | None = other.find_spec(name, path, target) if hasattr(other, "find_spec") else None
        if spec is not None:
            return spec
    return None
