"""A file's new source with its old tests put back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.model import MAX_FILE_BYTES
from raebyesd.languages.rust.cfg import holds
from raebyesd.languages.rust.doctests import docs_of, doctests_of
from raebyesd.languages.rust.items import COMMENTS, Item, items_of


class Splice(NamedTuple):
    start: int
    end: int
    content: bytes = b""


def graft(old: bytes, new: bytes) -> bytes | None:
    """None where the tests are the same on both sides."""
    if max(len(old), len(new)) > MAX_FILE_BYTES:
        return old or None  # its tests cannot be told from its source, so the replay keeps both
    before, after = items_of(old), items_of(new)
    if _tests(before) == _tests(after):
        return None
    if old and _source(before) == _source(after):
        return old
    pieces, at = [], 0
    for start, end, content in sorted(_splices(before, after, old), key=lambda each: each[:2]):
        pieces += [new[at:start], content]
        at = max(at, end)
    return b"".join([*pieces, new[at:]])


def is_twin(item: Item) -> bool:
    """Whether it stands in, under test, for an item that is shipped. Then the source needs it."""
    rivals = item.parent.children if item.parent and item.for_tests and item.name and not item.is_test else []
    return any(
        (each.kind, each.name) == (item.kind, item.name)
        and item.trait == each.trait
        and any(holds(cfg, {"test": True}) is False for cfg in each.cfgs.values() if "test" in cfg)
        for each in rivals
        if not each.for_tests
    )


def _is_yardstick(item: Item) -> bool:
    return item.for_tests and not is_twin(item)


def _shipped(item: Item) -> Iterator[Item]:
    yield item
    for child in item.children:
        if not _is_yardstick(child):
            yield from _shipped(child)


def _tests(file: Item) -> list[object]:
    found: list[object] = []
    for item in _shipped(file):
        found += ((item.path, each.tags, each.code) for each in doctests_of(item))
        tests = filter(_is_yardstick, item.children)
        found += ((item.path, *each.attributes.values(), each.node.text) for each in tests)
    return found


def _source(file: Item) -> list[object]:
    return [(item.path, *item.attributes.values(), _head(item)) for item in _shipped(file)]


def _head(item: Item) -> str:
    """Its text, less the items inside it."""
    if not item.children and item.parent:
        return forms.text(item.node)
    parts = item.node.children if item.parent else []
    return " ".join(forms.text(each) for each in parts if each != item.body and each.type not in COMMENTS)


def _key(item: Item) -> tuple[str, str, str]:
    return item.kind, item.name, item.trait


def _splices(old: Item, new: Item, content: bytes) -> Iterator[Splice]:
    yield from _docs(old, new)
    tests = [each for each in old.children if _is_yardstick(each)]
    # A module or a test keeps its name when it loses its attribute. A helper that does so is now shipped.
    taken = {_key(each) for each in tests if each.is_test or each.kind == "mod"}
    kept = [each for each in new.children if not _is_yardstick(each) and _key(each) not in taken]
    shipped = {_key(each) for each in kept if each.name and each.kind != "impl"}
    yield from (Splice(each.start, each.node.end_byte) for each in new.children if each not in kept)
    if tests and new.body:
        end = new.body.end_byte - bool(new.parent)
        texts = (content[each.start : each.node.end_byte] for each in tests if _key(each) not in shipped)
        comma = b"," if new.kind in ("struct", "enum") else b""
        yield Splice(end, end, b"".join(b"\n" + text + comma + b"\n" for text in texts))
    rivals: dict[object, list[Item]] = {}
    for each in (each for each in old.children if not _is_yardstick(each)):
        rivals.setdefault(_key(each), []).append(each)
    for each in kept:
        matches = rivals.get(_key(each))
        yield from _splices(matches.pop(0) if matches else Item(each.node, new), each, content)


def _docs(old: Item, new: Item) -> Iterator[Splice]:
    was = [each[1:] for each in doctests_of(old)]
    if not was or was == [each[1:] for each in doctests_of(new)]:
        return
    yield from (Splice(node.start_byte, node.end_byte) for node in docs_of(new))
    for inner in (False, True):
        nodes = [each for each in docs_of(old) if (each in old.inner) == inner]
        text = b"".join((each.text or b"").rstrip(b"\r\n") + b"\n" for each in nodes)
        at = new.body.start_byte + bool(new.parent) if inner and new.body else new.start
        yield Splice(at, at, text)
