"""What the readers of Go, JavaScript and Rust share."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable
from typing import TypeVar

from raebyesd.imports.readers import python
from raebyesd.imports.readers.python.scan import MOST_BYTES
from raebyesd.languages.memo import Memo
from raebyesd.paths import folders_up
from raebyesd.trees import SYMLINK, Tree

GO, RUST = (".go",), (".rs",)
JAVASCRIPT = (".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts")

Facts = TypeVar("Facts")


def is_readable(path: str, tree: Tree) -> bool:
    return tree.entries[path].mode != SYMLINK and len(tree.content(path)) <= MOST_BYTES


def scanned(memo: Memo[Facts], scan: Callable[[str | None], Facts], path: str, tree: Tree) -> Facts:
    """`scan` gets None for a file that is not read."""
    return memo.get(tree.entries[path], lambda: scan(tree.text(path) if is_readable(path, tree) else None))


def is_named(path: str, tree: Tree, suffixes: Iterable[str]) -> bool:
    """Whether a string in such files may end in this file's name."""
    name, ends = posixpath.basename(path).encode(errors="replace"), tuple(suffixes)
    contents = (tree.content(each) for each in tree.entries if each.endswith(ends))
    return any(name + quote in content for content in contents for quote in (b'"', b"'", b"`"))


def is_embedded(path: str, tree: Tree) -> bool:
    """A `go:embed` pattern can take any file below its package."""
    above = set(folders_up(path))
    near = (each for each in tree.entries if each.endswith(GO) and posixpath.dirname(each) in above)
    return any(b"//go:embed" in tree.content(each) for each in near)


def is_data_elsewhere(path: str, tree: Tree) -> bool:
    """Whether another language may use this code as data, which no edge would show."""
    others = [each for group in (GO, RUST, JAVASCRIPT) if not path.endswith(group) for each in group]
    embedded = not path.endswith(GO) and is_embedded(path, tree)
    return embedded or python.may_read(path, tree) or is_named(path, tree, others)


def beside(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
