"""A file's imports. A language is one module that fits `model.Reader`, and one entry here."""

import posixpath

from raebyesd.guards.hubs.imports import go, javascript, python, rust
from raebyesd.guards.hubs.imports.model import Reader
from raebyesd.guards.hubs.imports.texts import JAVASCRIPT

READERS: dict[str, Reader] = {".py": python, ".go": go, ".rs": rust, **dict.fromkeys(JAVASCRIPT, javascript)}


def reader_of(path: str) -> Reader | None:
    return READERS.get(posixpath.splitext(path)[1])
