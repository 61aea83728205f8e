"""Which collection an expression counts, though it may count only what is left after some items."""

from __future__ import annotations

import re
from typing import NamedTuple

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.values import value_of

_MOST_STEPS = 4
_COUNTS = {"member": ("length", "size"), "call": ("len", "count")}
_PATTERNS = ("array_pattern", "slice_pattern")
_TAIL = re.compile(r"(?:\.slice\((?:0, *-)?(\d)\)|\.skip\((\d)\)|\[(\d)(?::|\.\.)\])$")
_ALL_BUT_ONE = re.compile(r"\.filter\(\(?[\w, ]+\)? => [\w.]+ !==? (?!null|undefined)[a-z][\w.]*\)$")


class Size(NamedTuple):
    collection: Part
    # How many more items it has than were counted.
    spared: float = 0


def size_of(count: Part, diff: Diff, steps: int = _MOST_STEPS) -> Size | None:
    if count.kind == "name":
        for name in _bindings(count):
            if name.parent and re.fullmatch(r"length: *\w+", name.parent.text) and (whole := _given(name)):
                return _uncut(whole, diff)
        meant = diff.definition(count)
        return size_of(meant, diff, steps - 1) if meant and steps else None
    if count.kind == "binary" and count.operator in ("+", "-") and len(count.children) == 2:
        size, step = size_of(count.children[0], diff, steps), value_of(count.children[1])
        if size and isinstance(step, float):
            return Size(size.collection, size.spared + (step if count.operator == "-" else -step))
    if count.name in _COUNTS.get(count.kind, ()):
        counted = count.receiver or next(iter(count.arguments), None)
        return _uncut(counted, diff) if counted else None
    return None


def _uncut(items: Part, diff: Diff, steps: int = _MOST_STEPS) -> Size:
    if not steps or not (cut := _cut(items, diff)):
        return Size(items)
    whole = _uncut(cut.collection, diff, steps - 1)
    return Size(whole.collection, whole.spared + cut.spared)


def _cut(items: Part, diff: Diff) -> Size | None:
    """The collection of which these are all but a few."""
    if items.kind == "call" and items.receiver and items.receiver.text == "Object" and items.arguments:
        return Size(items.arguments[0])
    if items.kind != "name":
        whole = items.receiver if items.kind == "call" else next(iter(items.children), None)
        if whole and (tail := _TAIL.search(items.text)):
            return Size(whole, int(tail[1] or tail[2] or tail[3]))
        return Size(whole, 1) if whole and _ALL_BUT_ONE.search(items.text) else None
    for name in _bindings(items):
        holder, whole = name.parent, _given(name)
        if not holder:
            continue
        if holder.type in ("rest_pattern", "captured_pattern") and holder.parent:
            if holder.parent.type in _PATTERNS:
                return Size(whole or holder.parent, holder.parent.text.count(","))
        elif whole and holder.type == "tuple_pattern" and whole.name != name.text:
            if split := next((each for each in whole.walk("call") if each.name.startswith("split_")), None):
                one_off = split.name in ("split_first", "split_last") and split.receiver
                return Size(one_off, 1) if one_off else None
        elif whole and holder.type == whole.type == "expression_list" and holder.role == "left":
            return _cut(dict(zip(holder.children, whole.children, strict=False)).get(name, whole), diff)
    meant = diff.definition(items)
    return _cut(meant, diff) if meant and meant.kind != "name" else None


def _bindings(use: Part) -> list[Part]:
    """The first place where its function has that name."""
    first = use.function.first_uses.get(use.text) if use.function else None
    return [first] if first and first is not use else []


def _given(name: Part) -> Part | None:
    """The value that is taken apart by the pattern in which this name stands."""
    for holder in name.above("declare", "let_condition", "match_expression", "function"):
        value = holder.get("value", "right") if holder.kind != "function" else None
        return None if value and value.holds(name) else value
    return None


def demanded(pattern: Part) -> int | None:
    """How many items a slice pattern takes, if it asks for nothing else."""
    exact = pattern.type == "slice_pattern" and re.fullmatch(r"\[(?:\s*[a-z_]\w*\s*,?)+\s*\]", pattern.text)
    return len(re.findall(r"\w+", pattern.text)) if exact else None
