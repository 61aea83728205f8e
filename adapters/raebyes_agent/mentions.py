"""`@path` in a task. Pure."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Sequence

# An address has its @ inside a word. A path with spaces stands in double quotes.
_MENTION = re.compile(r'(?<![\w@])@(?:"([^"\n]+)"|(\S+))')
_UNFINISHED = re.compile(r'(?<![\w@])@(?:"[^"\n]*|[^\s"]*)$')


def mentioned(task: str, paths: Collection[str], folder: str = ".") -> list[str]:
    """Only the project's files count, so a decorator's name stays a word. A path is from the root, as
    completions are, or else from the person's folder."""

    def meant(given: str) -> str:
        names = (given, given.rstrip(".,;:!?)'`"))
        tried = (posixpath.normpath(f"{start}/{name}") for start in (".", folder) for name in names)
        return next((each for each in tried if each in paths), "")

    found = (meant(quoted or bare) for quoted, bare in _MENTION.findall(task))
    return [each for each in dict.fromkeys(found) if each]


def unfinished(before_cursor: str) -> str:
    found = _UNFINISHED.search(before_cursor)
    return found[0] if found else ""


def completions(typed: str, paths: Sequence[str]) -> list[str]:
    """As mentions, the best first: paths that begin so, then names that do, then any that hold it."""
    part = typed[1:].removeprefix('"').lower()

    def rank(path: str) -> tuple[bool, bool, int]:
        return (
            not path.lower().startswith(part),
            not path.lower().rpartition("/")[2].startswith(part),
            len(path),
        )

    fitting = sorted((path for path in paths if part in path.lower() and path.isprintable()), key=rank)
    return [f'@"{path}"' if " " in path else f"@{path}" for path in fitting]
