"""Which source file a compiled file came from."""

from __future__ import annotations

import re
from pathlib import Path

_COMPILED = re.compile(r"\.([cm]?)jsx?$")
_OUTPUT = frozenset({"dist", "build", "out", "lib", ".build", ".tmp", ".test", "dist-test", "test-dist"})


def source_of(path: str, root: Path) -> str | None:
    """By the usual layouts of a TypeScript build: beside the source, or under a folder such as `dist`."""
    if not _COMPILED.search(path):
        return None
    parts = _COMPILED.sub(r".\1ts", path).split("/")
    layouts = [parts] + [
        [*parts[:at], *home, *parts[at + skipped :]]
        for at, part in enumerate(parts[:-1])
        if part in _OUTPUT
        for skipped in (1, 2)
        if skipped == 1 or parts[at + 1] in ("cjs", "esm")
        for home in ((), ("src",), ("test",))
    ]
    names = ("/".join(layout) + suffix for layout in layouts for suffix in ("", "x"))
    return next((name for name in names if (root / name).is_file()), None)
