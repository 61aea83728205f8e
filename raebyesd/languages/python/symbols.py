"""The names that a change takes out of the source, and those that it brings."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence

from raebyesd.languages.python.edits import Edit
from raebyesd.languages.python.modules import Chunk, Module, bound_by, unnested
from raebyesd.languages.surveying import Symbol, own_names
from raebyesd.languages.terms import walk


def gone_and_new(edits: Sequence[Edit]) -> tuple[frozenset[str], frozenset[str]]:
    """A top-level name that only moved is in both."""
    gone: set[Symbol] = set()
    new: set[Symbol] = set()
    for edit in edits:
        gone.update(_only_in(edit.removed, edit.added, edit.new))
        new.update(_only_in(edit.added, edit.removed, edit.old))
        if not edit.old.chunks or not edit.new.chunks:
            folder, name = posixpath.split(edit.path.removesuffix(".py"))
            stem = posixpath.basename(folder) if name == "__init__" else name
            (gone if edit.old.chunks else new).add(((), stem))
    return own_names(gone, new), own_names(new, gone)


def _only_in(chunks: Sequence[Chunk], rivals: Sequence[Chunk], other: Module) -> Iterator[Symbol]:
    defined = {(chunk.owner, chunk.name) for chunk in other.flat} | set(_symbols(rivals))
    for scope, name in set(_symbols(chunks)) - defined:
        if scope != ("self",) or f".{name}" not in other.text:
            yield scope, name


def _symbols(chunks: Iterable[Chunk]) -> Iterator[Symbol]:
    """Each name, with what it belongs to: a class, a function for a parameter, or `self`."""
    for chunk in chunks:
        for statement in unnested(chunk.block):
            declared = [statement.args[0].text] if statement.op == "declare" else []
            yield from ((chunk.owner, name) for name in (*bound_by(statement), *declared))
            if statement.op == "def":
                scope = (*chunk.owner, statement.text)
                yield from ((scope, each.text) for each in statement.args[1].args if each.text != "self")
                stores = (part.args[1] for part in walk(statement) if part.op == "assign")
                yield from (
                    (("self",), t.text) for t in stores if t.op == "attr" and t.args[0].text == "self"
                )
