"""A file cut into definitions, each parsed only when something asks for it."""

from __future__ import annotations

import io
import re
import textwrap
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import attrgetter

from raebyesd.languages.memo import Memo
from raebyesd.languages.python.lines import MAX_INDENTS, Line, logical_lines
from raebyesd.languages.python.parsing import parse
from raebyesd.languages.terms import Term
from raebyesd.trees import Tree

MAX_BYTES = 2_000_000

WORD = re.compile(r"[^\W\d]\w*")
_HEADER = re.compile(r"\s*(?:async\s+)?(def|class)\s+(\w+)")
_CONTINUES = re.compile(r"\s*(?:else|elif|except|finally)\b")
_CLAUSE = re.compile(r"\s*(?:if|try)\b")
_words: Memo[frozenset[str]] = Memo(300_000, lambda words: len(words) + 5)


@dataclass(frozen=True, eq=False)
class Chunk:
    """A function, another statement, or a class's header. A class's body is in `members`."""

    kind: str  # "def", "class" or ""
    name: str
    owner: tuple[str, ...]
    text: str
    line: int
    members: tuple[Chunk, ...] = ()
    under: tuple[str, ...] = ()  # the headers of the `if` and `try` clauses that it stands in

    @property
    def block(self) -> Term:
        return parse(self.text, nested=bool(self.owner or self.under))

    @property
    def definitions(self) -> tuple[Chunk, ...]:
        """Itself, or the functions and classes in its clauses."""
        return (self,) if self.kind else self._in_clauses

    @cached_property
    def _in_clauses(self) -> tuple[Chunk, ...]:
        if not _CLAUSE.match(self.text) or not {"def", "class"} & self.words:
            return ()
        shift = self.line - 1
        lines = [line._replace(number=line.number + shift) for line in logical_lines(self.text)]
        starts = [at for at, line in enumerate(lines) if line.indent == lines[0].indent]
        found: list[Chunk] = []
        for at, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            under = (*self.under, self.text[lines[at].start : lines[at].end].strip())
            if end > at + 1 and len(under) < MAX_INDENTS:
                found += chunks_of(self.text, lines[at + 1 : end], self.owner, under)
        return tuple(each for chunk in found for each in chunk.definitions)

    @property
    def broken(self) -> bool:
        return self.block.op != "block"

    @cached_property
    def words(self) -> frozenset[str]:
        return _words.get(self.text, lambda: frozenset(WORD.findall(self.text)))

    @property
    def code(self) -> str:
        return textwrap.dedent(self.text).strip()

    @property
    def identity(self) -> tuple[tuple[str, ...], str]:
        return self.owner, self.text


_identity = attrgetter("owner", "text")
Binding = tuple[Chunk, Term]


@dataclass(frozen=True, eq=False)
class Module:
    text: str
    chunks: tuple[Chunk, ...]

    @cached_property
    def flat(self) -> tuple[Chunk, ...]:
        return tuple(_flatten(self.chunks))

    @cached_property
    def identities(self) -> frozenset[tuple[tuple[str, ...], str]]:
        return frozenset(map(_identity, self.flat))

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.chunks)

    def changed_from(self, other: Module) -> list[Chunk]:
        new = self.identities - other.identities
        return list(compress(self.flat, map(new.__contains__, map(_identity, self.flat))))


class Scope:
    """The names that a module or a class body binds."""

    def __init__(self, chunks: tuple[Chunk, ...]) -> None:
        self._chunks: dict[str, list[Chunk]] = {}
        for chunk in chunks:
            starred = ["*"] if not chunk.kind and "import *" in chunk.text else []
            for word in [chunk.name] if chunk.kind else [*chunk.words, *starred]:
                self._chunks.setdefault(word, []).append(chunk)

    def bindings(self, name: str) -> list[Binding]:
        """The statements that bind the name, in order."""
        found = ((chunk, each) for chunk in self._chunks.get(name, ()) for each in unnested(chunk.block))
        return [(chunk, statement) for chunk, statement in found if name in bound_by(statement)]


def unnested(block: Term) -> Iterator[Term]:
    """A block's statements, with those under `if`, `try` and `with`. A fallback comes before its `try`."""
    for statement in block.args:
        if statement.op in ("if", "try", "with"):
            for part in reversed(statement.args):
                if part.op in ("block", "except"):
                    yield from unnested(part if part.op == "block" else part.args[-1])
        else:
            yield statement


def bound_by(statement: Term) -> list[str]:
    if statement.op in ("def", "class"):
        return [statement.text]
    if statement.op == "import":
        return [statement.args[0].text]
    targets = (
        statement.args[1:] if statement.op == "assign" else statement.args if statement.op == "Del" else ()
    )
    parts = (part for each in targets for part in (each.args if each.op in ("tuple", "list") else [each]))
    return [part.text for part in parts if part.op == "name"]


EMPTY = Module("", ())
_modules: Memo[Module] = Memo(12_000_000, lambda module: len(module.text) + 200)


def module_at(tree: Tree, path: str) -> Module:
    entry = tree.entries.get(path)
    if entry is None or entry.mode >> 12 != 0o10:
        return EMPTY
    return _modules.get(entry.digest, lambda: _outline(tree.load(entry.digest)))


class _Refusal(Chunk):
    """Stands for a whole file that is not read: `name` is the term's operator, and `text` the reason."""

    @property
    def block(self) -> Term:
        return Term(self.name, self.text.partition("\n")[0])


def _outline(content: bytes) -> Module:
    if len(content) > MAX_BYTES:
        return _refused("limit", f"it is larger than {MAX_BYTES:,} bytes", content)
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        text = content.decode(encoding).replace("\r\n", "\n").replace("\r", "\n") + "\n"
    except (SyntaxError, UnicodeError, LookupError):
        return _refused("error", "its bytes do not match its encoding", content)
    return Module(text, tuple(chunks_of(text, logical_lines(text), (), ())))


def _refused(op: str, reason: str, content: bytes) -> Module:
    return Module("", (_Refusal("", op, (), f"{reason}\n{hash(content)}", 1),))


def chunks_of(
    text: str, lines: list[Line], owner: tuple[str, ...], under: tuple[str, ...]
) -> Iterator[Chunk]:
    indent = lines[0].indent if owner or under else ""
    group: list[Line] = []
    decorating = False
    for line in lines:
        if line.indent == indent:
            if group and not decorating and not _CONTINUES.match(text, line.start):
                yield _chunk(text, group, owner, under)
                group = []
            decorating = text.startswith("@", line.start + len(indent))
        group.append(line)
    if group:
        yield _chunk(text, group, owner, under)


def _chunk(text: str, lines: list[Line], owner: tuple[str, ...], under: tuple[str, ...]) -> Chunk:
    first, at = lines[0], 0
    if text[first.start + len(first.indent)] == "@":
        at = next((i for i, line in enumerate(lines) if text[line.start + len(line.indent)] != "@"), 0)
    header = _HEADER.match(text, lines[at].start)
    kind, name = header.groups() if header else ("", "")
    body = lines[at + 1 :] if kind == "class" else []
    if body and len(body[0].indent) > len(first.indent) and len(owner) < MAX_INDENTS:
        head = f"{text[first.start : lines[at].end]}{body[0].indent}pass\n"
        members = tuple(chunks_of(text, body, (*owner, name), under))
        return Chunk(kind, name, owner, head, first.number, members, under)
    return Chunk(kind, name, owner, text[first.start : lines[-1].end], first.number, (), under)


def _flatten(chunks: tuple[Chunk, ...]) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk
        if chunk.members:
            yield from _flatten(chunk.members)
