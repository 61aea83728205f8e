"""A file's imports. A language is one module that fits `model.Reader`, and one entry here."""

import posixpath

from raebyesd.imports.readers import go, javascript, python, rust
from raebyesd.imports.readers.model import Reader
from raebyesd.imports.readers.texts import JAVASCRIPT

READERS: dict[str, Reader] = {".py": python, ".go": go, ".rs": rust, **dict.fromkeys(JAVASCRIPT, javascript)}


def reader_of(path: str) -> Reader | None:
    return READERS.get(posixpath.splitext(path)[1])
