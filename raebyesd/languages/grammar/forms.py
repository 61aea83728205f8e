"""Builders for the lowered form that `model.py` describes."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from raebyesd.languages.terms import NOTHING, Term

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_QUOTED_BYTES = 4000
RESULT = Term("name", "%")
EMPTY = Term("block")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace").replace("\r\n", "\n") if node else ""


def parts(node: Node | None) -> list[Node]:
    """The named children, less comments."""
    return [each for each in node.named_children if not each.is_extra] if node else []


def line(node: Node) -> int:
    return node.start_point[0] + 1


def quote(code: str) -> str:
    """Code that starts in the middle of a line, with its other lines moved left to match."""
    first, _, rest = code[:MAX_QUOTED_BYTES].partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}" if rest else first


def at(node: Node, op: str, *args: Term, label: str = "") -> Term:
    """A statement, placed at a node. One that holds a block is quoted by its first line."""
    made = Term(op, label, args)
    code = text(node)
    made.line = line(node)
    made.code = code.partition("\n")[0] if op in ("if", "for", "while", "try", "part") else quote(code)
    return made


def block(statements: Iterable[Term], *, scoped: bool = False) -> Term:
    return Term("block", "scope" if scoped else "", statements)


def name(word: str) -> Term:
    return Term("name", word)


def attr(owner: Term, word: str) -> Term:
    return Term("attr", word, [owner])


def param(target: Term, default: Term = NOTHING) -> Term:
    """A target that is a `star` takes the remaining arguments."""
    return Term("param", "", [target, default])


def function(node: Node, params: Iterable[Term], body: Term, label: str = "") -> Term:
    return at(node, "def", Term("params", "", params), body, label=label)


def record(fields: Iterable[tuple[str, Term]], label: str = "") -> Term:
    return Term("dict", label, (Term("pair", "", [Term("str", key), value]) for key, value in fields))


def dotted(term: Term) -> str:
    """The name that a lowered callee is written with, such as `console.log`."""
    if term.op == "attr":
        return f"{dotted(term.args[0])}.{term.text}"
    return dotted(term.args[0]) if term.op == "call" else term.text


def bound(target: Term) -> Iterator[str]:
    """The names that a target, a `param` or a `params` binds."""
    if target.op == "name":
        yield target.text
    elif target.op not in ("attr", "index"):
        inner = target.args[1:] if target.op == "pair" else target.args
        for each in inner[:1] if target.op in ("default", "param") else inner:
            yield from bound(each)
