"""A file's imports. A language is one module that fits `model.Reader`, and one entry here."""

import posixpath

from raebyesd.guards.hubs.imports import python
from raebyesd.guards.hubs.imports.model import Reader

READERS: dict[str, Reader] = {".py": python}


def reader_of(path: str) -> Reader | None:
    return READERS.get(posixpath.splitext(path)[1])
