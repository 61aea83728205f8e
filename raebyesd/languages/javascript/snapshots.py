"""What a snapshot expects."""

from __future__ import annotations

import posixpath
import re
import textwrap
from collections.abc import Sequence

from raebyesd.languages.javascript import titles
from raebyesd.languages.javascript.lowering import CONSTANTS
from raebyesd.languages.memo import Memo
from raebyesd.languages.terms import Term
from raebyesd.trees import Tree

_ENTRY = re.compile(r"^exports\[`((?:[^`\\]|\\.)*) (\d+)`\] = `((?:[^`\\]|\\.)*)`;", re.M | re.S)
_files: Memo[dict[tuple[str, int], Term]] = Memo(50_000, lambda entries: len(entries) + 1)


def test_file_of(path: str) -> str | None:
    if path.endswith(".snap"):
        return path.removesuffix(".snap").replace("__snapshots__/", "")
    return path.removesuffix(".snapshot") if path.endswith(".snapshot") else None


def value_of(printed: str) -> Term:
    """The same for an inline snapshot and for one in a file, in the old format and in the new."""
    printed = textwrap.dedent(printed.replace("\r\n", "\n")).strip().replace('\\"', '"')
    if re.fullmatch(r"-?\d+(?:\.\d+)?", printed):
        return Term("num", printed)
    if len(printed) > 1 and printed[0] == printed[-1] == '"':
        return Term("str", printed[1:-1])
    return CONSTANTS.get(printed) or Term("str", re.sub(r"\b(?:Object|Array) (?=[{\[])", "", printed))


def _joined(title: str) -> str:
    """Runners differ in what they put between titles."""
    return title.replace(" > ", " ").replace(": ", " ")


def _entries(tree: Tree, path: str) -> dict[tuple[str, int], Term]:
    folder, name = posixpath.split(path)
    places = posixpath.join(folder, "__snapshots__", f"{name}.snap"), f"{path}.snap", f"{path}.snapshot"
    found = next((each for each in places if each in tree), None)
    if not found:
        return {}

    def read() -> dict[tuple[str, int], Term]:
        rows = _ENTRY.findall(tree.content(found).decode("utf-8-sig", "replace"))
        return {(_joined(_plain(title)), int(count)): value_of(_plain(body)) for title, count, body in rows}

    return _files.get(tree.entries[found].digest, read)


def _plain(written: str) -> str:
    return re.sub(r"\\([\\`$])", r"\1", written)


def stored(tree: Tree, path: str, written: Sequence[str], count: int) -> Term | None:
    return _entries(tree, path).get((_joined(" ".join(written)), count))


def stored_for_rows(tree: Tree, path: str, written: Sequence[str]) -> list[Term]:
    """Every entry of a test whose title is filled in as it runs."""
    pattern = _joined(" ".join(written))
    return [value for (title, _), value in _entries(tree, path).items() if titles.fits(pattern, title)]
