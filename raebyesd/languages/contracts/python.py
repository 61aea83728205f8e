"""`@raebyes.enforced` in a Python file, with its settings followed through names and imports."""

from __future__ import annotations

import ast
import copy
import inspect
import operator
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from raebyes.enforcing import enforced
from raebyesd.languages.contracts.model import MOST_DEPTH, Body, Code, Contract, Reading
from raebyesd.languages.facts import Place
from raebyesd.trees import Tree

_PARAMETERS = list(inspect.signature(enforced).parameters)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
# Type parameters and aliases, which this interpreter may be too old for.
_NEWER = re.compile(
    rb"(?m)^([ \t]*)(?:type +(\w+)(?:\[.*?\])?(?= *=)|((?:async )?def \w+|class \w+)\[.*?\](?=[(:]))"
)


class _Module(NamedTuple):
    name: str


class _Guard(NamedTuple):
    """`enforced` with some of its arguments. It is `ready` for a function once it was called."""

    settings: Mapping[str, object]
    ready: bool = False
    shadowed: bool = False


def read(path: str, tree: Tree) -> Reading | None:
    """None for a file that does not parse."""
    try:
        return _File(path, tree, {}).reading()
    except (SyntaxError, ValueError, RecursionError):
        return None


class _File:
    def __init__(self, path: str, tree: Tree, files: dict[str, _File]) -> None:
        self._path, self._tree, self._files = path, tree, files
        content = tree.content(path)
        self._lines = content.decode("utf-8-sig", "replace").split("\n")
        self._root = ast.parse(_NEWER.sub(rb"\1\2\3", content))
        self._names = _bindings(self._root)
        self._used: set[ast.AST] = set()

    def reading(self) -> Reading:
        reading = Reading()
        self._scope(self._root, "", self._names, reading)
        reading.statements = {_shape(each) for each in self._root.body if not _is_import(each)}
        reading.settings = {_shape(each) for file in (self, *self._files.values()) for each in file._used}
        return reading

    def _scope(self, scope: ast.AST, owner: str, names: dict[str, list[ast.AST]], reading: Reading) -> None:
        outer, self._names = self._names, {**self._names, **names}
        inner = []
        for node in _statements(scope):
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                inner.append(node)
                reading.functions[owner + node.name] = _body(node)
                later = names[node.name][-1]
                replaced = later is not node and isinstance(later, _FUNCTIONS) and not later.decorator_list
                for each in list(node.decorator_list):
                    if self._guards(each, owner + node.name, reading, replaced=replaced):
                        node.decorator_list.remove(each)
            elif isinstance(node, ast.Assign) and self._wraps(node.value, owner, reading):
                self._used.add(node)
        for node in inner:
            self._scope(node, f"{owner}{node.name}.", _bindings(node), reading)
        self._names = outer

    def _wraps(self, call: ast.expr, owner: str, reading: Reading) -> bool:
        """As in `solve = enforced(...)(raw)`."""
        if not (isinstance(call, ast.Call) and call.args):
            return False
        return self._guards(call.func, owner + ast.unparse(call.args[0]), reading)

    def _guards(self, node: ast.expr, function: str, reading: Reading, *, replaced: bool = False) -> bool:
        used = {file: set(file._used) for file in (self, *self._files.values())}
        guard = self._value(node, 0)
        if not (isinstance(guard, _Guard) and guard.ready):
            for file in (self, *self._files.values()):
                file._used = used.get(file, set())
            return False
        code = "\n".join(each.rstrip() for each in self._lines[node.lineno - 1 : node.end_lineno])
        place = Place(self._path, node.lineno, code.strip())
        reading.contracts.append(Contract(function, place, guard.settings, guard.shadowed or replaced))
        return True

    def _value(self, node: ast.AST, depth: int) -> Any:
        depth += 1
        match node if depth < MOST_DEPTH else None:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self._names:
                return self._named(name, depth)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return tuple(each for item in items for each in self._items(item, depth))
            case ast.Dict(keys, values) if all(isinstance(each, ast.Constant | None) for each in keys):
                given = (str(self._value(each, depth)) if each else None for each in keys)
                return self._keywords(list(zip(given, values, strict=True)), depth)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                pair = self._value(left, depth), self._value(right, depth)
                if set(map(type, pair)) <= ({tuple} if isinstance(sign, ast.Add) else set()) | {int, float}:
                    with suppress(ArithmeticError, TypeError):
                        return _OPERATORS[type(sign)](*pair)
                return Code(repr((pair, type(sign).__name__)))
            case ast.Attribute(owner, name):
                if found := self._member(self._value(owner, depth), name, depth):
                    return self._joined(
                        [found[0], *(Code("") for _ in self._names.get(ast.unparse(node), ()))]
                    )
            case ast.Call() as call:
                return self._called(call, depth)
        return Code(_shape(node))

    def _items(self, node: ast.expr, depth: int) -> tuple[object, ...]:
        value = self._value(node.value if isinstance(node, ast.Starred) else node, depth)
        return value if isinstance(node, ast.Starred) and type(value) is tuple else (value,)

    def _keywords(self, pairs: list[tuple[str | None, ast.expr]], depth: int) -> dict[str, object]:
        found: dict[str, object] = {}
        for name, node in pairs:
            value = self._value(node, depth)
            found |= value if name is None and isinstance(value, dict) else {name or "**": value}
        return found

    def _called(self, call: ast.Call, depth: int) -> Any:
        callee, arguments = self._value(call.func, depth), call.args
        if partial := bool(callee == _Module("functools.partial") and arguments):
            callee, arguments = self._value(arguments[0], depth), arguments[1:]
        if isinstance(callee, _Guard) and not callee.ready:
            given = dict(zip(_PARAMETERS, (self._value(each, depth) for each in arguments), strict=False))
            given |= self._keywords([(each.arg, each.value) for each in call.keywords], depth)
            return _Guard({**callee.settings, **given}, not partial, callee.shadowed)
        if ast.unparse(call.func) == "dict" and not arguments:
            return self._keywords([(each.arg, each.value) for each in call.keywords], depth)
        return Code(_shape(call))

    def _named(self, name: str, depth: int) -> Any:
        nodes = self._names[name]
        self._used.update(nodes)
        # Each further binding multiplies the work, so it uses up depth.
        return self._joined([self._bound(each, name, depth + len(nodes) - 1) for each in nodes])

    def _joined(self, values: list[Any]) -> Any:
        """What a name stands for that is bound to each of these."""
        real = next((each for each in values if isinstance(each, _Guard) or each == _Module("raebyes")), None)
        if all(each == values[0] for each in values):
            return values[0]
        if isinstance(real, _Guard):
            return real._replace(shadowed=True)
        return {"enforced": _Guard({}, shadowed=True)} if real else Code(repr(values))

    def _bound(self, node: ast.AST, name: str, depth: int) -> Any:
        match node:
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
                return self._value(value, depth)
            case ast.Import(aliases):
                return _Module(next((each.name for each in aliases if each.asname == name), name))
            case ast.ImportFrom(module, aliases, level):
                taken = next((each.name for each in aliases if each.asname == name), name)
                package = self._path.split("/")[:-level] if level else []
                found = self._member(_Module(".".join(filter(None, [*package, module]))), taken, depth)
                return found[0] if found else Code(taken)
        return Code(_shape(node))

    def _member(self, owner: object, name: str, depth: int) -> list[Any]:
        if isinstance(owner, dict):
            return [owner[name]] if name in owner else []
        if not isinstance(owner, _Module):
            return []
        if (owner.name, name) == ("raebyes", "enforced"):
            return [_Guard({})]
        file = self._imported(owner.name)
        known = file and name in file._names and depth < MOST_DEPTH
        return [file._named(name, depth + 1) if file and known else _Module(f"{owner.name}.{name}")]

    def _imported(self, module: str) -> _File | None:
        folders = [
            "src",
            *("/".join(self._path.split("/")[:end]) for end in range(self._path.count("/") + 1)),
        ]
        stem = module.replace(".", "/")
        paths = (posixpath.join(each, stem + end) for each in folders for end in (".py", "/__init__.py"))
        path = next((each for each in paths if each in self._tree), "")
        if path and path not in self._files:
            with suppress(SyntaxError, ValueError):
                self._files[path] = _File(path, self._tree, self._files)
        return self._files.get(path)


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, (ast.Import, ast.ImportFrom))


def _statements(scope: ast.AST) -> Iterator[ast.AST]:
    """Of one scope, those under `if`, `try` and the like included."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, (ast.stmt, ast.ExceptHandler, ast.match_case)):
            yield node
            if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                yield from _statements(node)


def _bindings(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """Each name with the statements that bind it or alter its value."""
    names = defaultdict(list)
    for node in _statements(scope):
        for name in _targets(node):
            names[name].append(node)
    return dict(names)


def _targets(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.ImportFrom("raebyes", [ast.alias("*")]):
            return ["enforced"]
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return [each.asname or each.name.partition(".")[0] for each in aliases]
        case ast.Assign(targets):
            items = (item for each in targets for item in getattr(each, "elts", [each]))
            return [ast.unparse(each).partition("[")[0] for each in items]
        case ast.AnnAssign(target, _, ast.expr()) | ast.AugAssign(target):
            return [ast.unparse(target).partition("[")[0]]
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "clear" | "pop" | "remove" | "update"))):
            return [name]
    return []


def _body(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Body:
    shape = "".join(ast.dump(each) for each in _less_docstring(node.body))
    return Body(shape, frozenset(re.findall(r"(?:id|attr)='(\w+)'", shape)))


def _less_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return [
        each for each in body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
    ]


def _shape(node: ast.AST) -> str:
    """A function's is the same under any names for itself and its parameters, and as a lambda."""
    if not isinstance(node, (*_FUNCTIONS, ast.Lambda)):
        return ast.dump(node)
    body = copy.deepcopy(node.body)
    statements: list[ast.stmt] = _less_docstring(body) if isinstance(body, list) else [ast.Return(body)]
    parameters = {each.arg: str(place) for place, each in enumerate(node.args.posonlyargs + node.args.args)}
    for each in (part for statement in statements for part in ast.walk(statement)):
        if isinstance(each, ast.Name):
            each.id = parameters.get(each.id, each.id)
    return "".join(map(ast.dump, [*node.args.defaults, *getattr(node, "decorator_list", ()), *statements]))
