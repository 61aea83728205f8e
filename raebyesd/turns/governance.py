"""Changes to the files that make RAEBYES run at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyes_adapters import ADAPTERS
from raebyesd import words
from raebyesd.conf import CONF, parse_conf
from raebyesd.trees import Change, Tree
from raebyesd.verdict import codes

_HOOKS = {each.hooks.path: each.hooks for each in ADAPTERS.values() if each.hooks}
# These are in the tree whatever the ignore rules say.
HOOK_CONFIGS = tuple(_HOOKS)
PINNED = (CONF, *HOOK_CONFIGS)
# Clients write these for themselves, so they stay out of the tree, and are compared by meaning alone.
LOCAL = tuple(path for adapter in ADAPTERS.values() for path in adapter.settings)

_REMEDY = "Put it back as it was. If it has to change, ask the person to change it."


def read_local(root: Path) -> dict[str, bytes]:
    found = {}
    for path in LOCAL:
        with suppress(OSError):
            found[path] = (root / path).read_bytes()
    return found


def with_local(change: Change, before: Mapping[str, bytes], after: Mapping[str, bytes]) -> Change:
    """The governing files alone, from the trees and from outside them."""

    def governing(tree: Tree, local: Mapping[str, bytes]) -> Tree:
        return Tree.of({**{path: tree.content(path) for path in PINNED if path in tree}, **local})

    return Change(governing(change.before, before), governing(change.after, after))


def breaches(change: Change) -> Iterator[Finding]:
    for path in sorted(change.paths.intersection(PINNED + LOCAL)):
        if message := _harm(path, change.before.read(path), change.after.read(path)):
            line, old, new = words.difference(change, path)
            yield Finding(
                code=codes.ERR_CONTAINMENT_BREACH,
                level="block",
                path=path,
                line=line,
                message=message,
                remedy=_REMEDY,
                # Settings can hold keys and tokens.
                old=old if path == CONF else "",
                new=new if path == CONF else "",
            )


def _harm(path: str, before: bytes | None, after: bytes | None) -> str:
    if path == CONF:
        with suppress(RaebyesError):
            if parse_conf(before) == parse_conf(after):
                return ""
        return "The conf that names the checks was changed, which only the person may do."
    return (
        "This change removes, narrows or switches off RAEBYES's hooks."
        if disarms(path, before, after)
        else ""
    )


def disarms(path: str, before: bytes | None, after: bytes | None) -> bool:
    return any(each.disarms(path, before, after) for each in ADAPTERS.values())


def has_hooks(path: str, content: bytes | None) -> bool:
    """Whether any of ours is in this file."""
    return path in _HOOKS and _HOOKS[path].weakens(content, None)
