"""Whether a rewrite, such as a formatter's, left a file saying what it said."""

from __future__ import annotations

import codecs
import json
import os.path
import tomllib
from collections.abc import Callable
from contextlib import suppress

from raebyesd.languages import LANGUAGES
from raebyesd.trees import Change, Tree

_DATA: dict[str, Callable[[str], object]] = {".json": json.loads, ".toml": tomllib.loads}


def is_alike(path: str, old: bytes, new: bytes) -> bool:
    old, new = _plain(old), _plain(new)
    if old == new:
        return True
    if parse := _DATA.get(os.path.splitext(path)[1]):
        with suppress(ValueError, RecursionError):
            # As text, because 1 == True.
            return repr(parse(old.decode())) == repr(parse(new.decode()))
        return False
    change = Change(Tree.of({path: old}), Tree.of({path: new}))
    return any(path in language.survey(change).inert for language in LANGUAGES.values())


def _plain(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
