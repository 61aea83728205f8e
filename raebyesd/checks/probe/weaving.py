"""Compiles a changed module so that it shows the watcher chosen values, and the calls of chosen functions."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from . import WATCHER

if TYPE_CHECKING:
    from types import CodeType


def woven(source: bytes, path: str, sites: dict[str, int]) -> CodeType:
    """`sites` numbers nodes by their kind and position. Lines and the depth of the stack stay as they are."""
    tree = _Weaver(sites).visit(ast.parse(source, path))
    code: CodeType = compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)
    return code


def _told(method: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(WATCHER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), at)


class _Weaver(ast.NodeTransformer):
    def __init__(self, sites: dict[str, int]) -> None:
        self._sites = sites
        self._in_watched_function = False

    def visit(self, node: Any) -> Any:
        position = (
            getattr(node, name, 0) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset")
        )
        site = self._sites.get(" ".join([type(node).__name__, *map(str, position)]))
        outer = self._in_watched_function
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            self._in_watched_function = site is not None
        self.generic_visit(node)
        self._in_watched_function = outer
        if isinstance(node, ast.Return) and node.value and outer:
            node.value = _told("gives", node, node.value)
        return node if site is None else self._watched(node, ast.Constant(site))

    def _watched(self, node: Any, site: ast.Constant) -> Any:
        if isinstance(node, ast.expr):
            return _told("see", node, site, node)
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, ast.copy_location(ast.Expr(_told("caught", node, site)), node))
            return node
        if isinstance(node, ast.Raise):
            return [ast.copy_location(ast.Expr(_told("caught", node, site)), node), node]
        if isinstance(node, ast.With):
            handler = ast.ExceptHandler(None, None, [ast.Expr(_told("caught", node, site)), ast.Raise()])
            node.body = [ast.copy_location(ast.Try(node.body, [handler], [], []), node)]
            return node
        start = int(ast.get_docstring(node) is not None)
        block = ast.With([ast.withitem(_told("call", node, site))], node.body[start:] or [ast.Pass()])
        node.body[start:] = [ast.copy_location(block, node)]
        return node
