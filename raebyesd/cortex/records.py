"""The antibodies and decisions that bear on one definition."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from raebyes.link import RaebyesError
from raebyesd.cortex.outlines.model import Definition
from raebyesd.ledger import chain, patterns, telling
from raebyesd.ledger.chain import Record
from raebyesd.paths import is_within
from raebyesd.trees import Tree


def notes(tree: Tree, path: str, symbol: Definition, code: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those that touch it, and those that are about the whole project. `code` includes its imports."""
    near, general = [], []
    for record in _standing(tree):
        if record.path and not is_within(path, record.path):
            continue
        if record.path or _touches(record, path, symbol, code):
            near.append(telling.line(record))
        elif not record.paths:
            general.append(telling.line(record))
    return near, general


def _standing(tree: Tree) -> Iterator[Record]:
    for book in (chain.DECISIONS, chain.ANTIBODIES):
        yield from chain.standing(chain.parse(book, tree.read(book.path)).records)


def _touches(record: Record, path: str, symbol: Definition, code: Sequence[str]) -> bool:
    names = "|".join(map(re.escape, [posixpath.basename(path), *symbol.name]))
    if re.search(rf"(?<!\w)(?:{names})(?!\w)", record.text):
        return True
    imported = [rf"\b(?:import|from) {re.escape(module)}\b" for module in record.imports]
    with suppress(TimeoutError, RaebyesError):
        return any(patterns.matching(patterns.glob(each), [path]) for each in record.paths) or any(
            patterns.matching(patterns.compiled(each), code) for each in (*record.patterns, *imported)
        )
    return True
