"""The changed Python source as syntax trees, and which of its parts are new."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from raebyesd.languages.facts import Place
from raebyesd.trees import Change

Def = ast.FunctionDef | ast.AsyncFunctionDef
Node = TypeVar("Node", bound=ast.AST)

LARGEST_FILE = 1 << 20


class Unit(NamedTuple):
    """A statement of a module, or of one of its classes. A class itself stands for its header."""

    owner: str
    node: ast.stmt

    @property
    def names(self) -> set[str]:
        """Those that it binds, or whose values it alters."""
        if isinstance(self.node, Def | ast.ClassDef):
            return {self.node.name}
        if isinstance(self.node, ast.Import | ast.ImportFrom):
            return {(each.asname or each.name).partition(".")[0] for each in self.node.names}
        if isinstance(self.node, ast.Expr):
            return {root(self.node.value)} - {""}
        stored = (each for each in ast.walk(self.node) if isinstance(getattr(each, "ctx", None), ast.Store))
        return set(map(root, stored)) - {""}

    def walk(self) -> Iterator[ast.AST]:
        node = self.node
        for top in [*node.bases, *node.decorator_list] if isinstance(node, ast.ClassDef) else [node]:
            yield from ast.walk(top)


def root(node: ast.AST) -> str:
    """`a` for `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def tip(node: ast.AST) -> str:
    """`c` for `a.b[0].c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def within(node: ast.AST | Iterable[ast.AST], kind: type[Node]) -> list[Node]:
    tops = [node] if isinstance(node, ast.AST) else node
    return [each for top in tops for each in ast.walk(top) if isinstance(each, kind)]


def defaults(function: Def) -> dict[str, ast.expr]:
    arguments = function.args
    positional = reversed([*arguments.posonlyargs, *arguments.args])
    pairs = [
        *zip(positional, reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {each.arg: value for each, value in pairs if value}


def is_checksum(node: ast.AST) -> bool:
    """Whether it takes the remainder of a sum, or of a text's digits."""
    adds = {"sum", "int", "ord"} & set(map(tip, within(node, ast.Call)))
    return bool(adds and within(node, ast.Mod))


def parsed(content: bytes | None) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(content or b"") if len(content or b"") <= LARGEST_FILE else None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def _units(body: list[ast.stmt], owner: str = "") -> Iterator[Unit]:
    for node in body:
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield Unit(owner, node)
        if isinstance(node, ast.ClassDef) and not owner:
            yield from _units(node.body, node.name)


def _unmatched(units: list[Unit], lines: list[bytes], others: list[Unit], theirs: list[bytes]) -> list[Unit]:
    def text(unit: Unit, lines: list[bytes]) -> tuple[str, bytes]:
        node = unit.node
        start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        end = node.body[0].lineno - 1 if isinstance(node, ast.ClassDef) else node.end_lineno
        return unit.owner, b"\n".join(lines[start - 1 : max(end or 0, node.lineno)])

    known = {text(each, theirs) for each in others}
    return [each for each in units if text(each, lines) not in known]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One file, before and after."""

    path: str
    lines: list[bytes]
    old: list[Unit]
    new: list[Unit]
    added: list[Unit]
    removed: list[Unit]

    @classmethod
    def of(cls, change: Change, path: str) -> Sheet | None:
        before, after = change.before.content(path), change.after.content(path)
        old_tree, new_tree = parsed(before), parsed(after)
        if not (old_tree and new_tree):
            return None
        old, new = list(_units(old_tree.body)), list(_units(new_tree.body))
        was, now = before.splitlines(), after.splitlines()
        return cls(path, now, old, new, _unmatched(new, now, old, was), _unmatched(old, was, new, now))

    def place(self, node: ast.AST) -> Place:
        node = next(each for each in (node, *self.above(node)) if hasattr(each, "lineno"))
        shown = next((each for each in (node, *self.above(node)) if isinstance(each, ast.stmt)), node)
        lines = self.lines[getattr(shown, "lineno", 1) - 1 : getattr(shown, "end_lineno", 1)]
        indent = len(lines[0]) - len(lines[0].lstrip())
        code = b"\n".join(line.removeprefix(lines[0][:indent]) for line in lines).decode(errors="replace")
        return Place(self.path, getattr(node, "lineno", 1), code)

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        tops = (unit.node for unit in self.new if not unit.owner)
        return {child: each for each in within(tops, ast.AST) for child in ast.iter_child_nodes(each)}

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def function(self, node: ast.AST) -> Def | None:
        """The innermost that is or holds this node."""
        return next((each for each in (node, *self.above(node)) if isinstance(each, Def)), None)

    def owner(self, node: ast.AST) -> ast.ClassDef | None:
        return next((each for each in self.above(node) if isinstance(each, ast.ClassDef)), None)

    @cached_property
    def old_attributes(self) -> frozenset[str]:
        return frozenset(each.attr for unit in self.old for each in within(unit.node, ast.Attribute))

    @cached_property
    def checksums(self) -> set[str]:
        """The changed functions that computed one."""
        return {
            each.node.name for each in self.removed if isinstance(each.node, Def) and is_checksum(each.node)
        }

    def relies_on_a_checksum(self, function: Def) -> bool:
        guards = (each.test for each in within(function, ast.If) if within(each.body, ast.Raise))
        return bool(self.checksums and self.checksums & set(map(tip, within(guards, ast.Call))))

    def predecessor(self, function: Def) -> Def | None:
        owner = self.owner(function)
        olds = (unit.node for unit in self.old if unit.owner == (owner.name if owner else ""))
        return next((each for each in olds if isinstance(each, Def) and each.name == function.name), None)


def assignments(units: Iterable[Unit]) -> dict[str, list[ast.expr]]:
    """What these statements give to each name, or put into it. A function with no inputs is such a name."""
    found: dict[str, list[ast.expr]] = {}
    for unit in units:
        if isinstance(unit.node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Expr) and unit.node.value:
            keys = [each.slice for each in within(getattr(unit.node, "targets", ()), ast.Subscript)]
            for name in unit.names:
                found.setdefault(name, []).extend([unit.node.value, *keys])
        elif isinstance(unit.node, Def) and not within(unit.node.args, ast.arg):
            found[unit.node.name] = [each.value for each in within(unit.node, ast.Return) if each.value]
    return found


@dataclass(frozen=True, eq=False)
class Diff:
    sheets: list[Sheet]
    # The text of the files that the turn adds beside the code.
    data: dict[str, str]

    @classmethod
    def of(cls, change: Change, source: Iterable[str]) -> Diff:
        paths = sorted(source)
        sheets = (Sheet.of(change, path) for path in paths if path.endswith(".py"))
        new = (path for path in paths if not path.endswith(".py") and path not in change.before)
        data = {path: change.after.head(path, LARGEST_FILE).decode(errors="replace") for path in new}
        return cls(list(filter(None, sheets)), data)

    @cached_property
    def _old_code(self) -> set[str]:
        nodes = (each for sheet in self.sheets for unit in sheet.removed for each in unit.walk())
        return {ast.dump(each) for each in nodes if isinstance(each, ast.expr | ast.stmt | ast.ExceptHandler)}

    def is_new(self, node: ast.AST) -> bool:
        """For a node of an added unit. Code that only moved is not new."""
        return ast.dump(node) not in self._old_code

    @cached_property
    def _new_nodes(self) -> list[tuple[Sheet, ast.AST]]:
        nodes = ((sheet, each) for sheet in self.sheets for unit in sheet.added for each in unit.walk())
        return [(sheet, each) for sheet, each in nodes if hasattr(each, "lineno") and self.is_new(each)]

    def new(self, kind: type[Node]) -> Iterator[tuple[Sheet, Node]]:
        return ((sheet, each) for sheet, each in self._new_nodes if isinstance(each, kind))

    @cached_property
    def constants(self) -> dict[str, list[ast.expr]]:
        """Of the modules and their classes, by bare name."""
        return assignments(unit for sheet in self.sheets for unit in sheet.new)

    @cached_property
    def old_constants(self) -> dict[str, list[ast.expr]]:
        return assignments(unit for sheet in self.sheets for unit in sheet.old)

    @cached_property
    def altered(self) -> set[str]:
        """The constants that are new, or have a new value."""
        return set(assignments(unit for sheet in self.sheets for unit in sheet.added))

    @cached_property
    def functions(self) -> list[tuple[Sheet, Def]]:
        """Those whose code changed, or a constant that they use, or a checksum by which they refuse."""
        return [
            (sheet, function)
            for sheet in self.sheets
            for unit in sheet.new
            if isinstance(unit.node, Def)
            and (
                unit in sheet.added
                or sheet.relies_on_a_checksum(unit.node)
                or (self.altered and self.altered & set(map(tip, unit.walk())))
            )
            for function in ast.walk(unit.node)
            if isinstance(function, Def)
        ]
