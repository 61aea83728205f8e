"""Adds a member to a person's JSON file, or takes one out, and leaves every other byte as it is.

`drop` undoes `put` and `append` exactly. It takes along each container that it leaves empty, unless that was
there before: filling an empty one puts a blank line after its bracket, which is all the record there is.
The file must be one that `jsonfile.load` accepts.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from raebyes_adapters.jsonfile import COMMENT, STRING
from raebyes_adapters.texts import indent_of

_TOKEN = re.compile(rf"{COMMENT}|{STRING}|[\[\]{{}}:,]|[\w.+-]+")
_BLANK_LINE = re.compile(r"(\r?\n){2}")

Path = Sequence[str | int]


@dataclass
class _Node:
    # Where its key begins, if it has one, and where its value does.
    head: int
    start: int
    end: int
    key: str | None = None
    comma: int | None = None
    members: list[_Node] = field(default_factory=list)

    def member(self, step: str | int) -> _Node | None:
        if isinstance(step, int):
            return self.members[step]
        return next((each for each in reversed(self.members) if each.key == step), None)


def put(data: bytes | None, keys: Path, value: object) -> bytes:
    """Gives an absent key this value."""
    return _add(data, keys, value, listed=False)


def append(data: bytes | None, keys: Path, value: object) -> bytes:
    """Adds to the list under these keys."""
    return _add(data, keys, value, listed=True)


def drop(data: bytes, path: Path) -> bytes | None:
    """None if nothing is left of a file that `put` or `append` began."""
    text = data.decode()
    line = [_parse(text)]
    for step in path:
        line.append(line[-1] and line[-1].member(step))
    if not all(line):
        return data
    *containers, node = filter(None, line)
    while containers and _is_only_for(text, containers[-1], node):
        node = containers.pop()
    if containers:
        return _without(text, containers[-1], node).encode()
    before, after = text[: node.start], re.sub(r"\A\r?\n", "", text[node.end :])
    if not before and not after:
        return None
    return (before.removesuffix(_newline(text[node.start :])) + after).encode()


def _parse(text: str) -> _Node | None:
    top = _Node(0, 0, 0)
    opened, key = [top], None
    for token in _TOKEN.finditer(text):
        word, parent = token[0], opened[-1]
        if word in "]}":
            opened.pop().end = token.end()
        elif word == ",":
            parent.members[-1].comma = token.start()
        elif word == ":" or word.startswith("/"):
            continue
        elif key is None and parent is not top and text[parent.start] == "{":
            key = token
        else:
            node = _Node((key or token).start(), token.start(), token.end(), key and json.loads(key[0]))
            parent.members.append(node)
            key = None
            if word in "[{":
                opened.append(node)
    return next(iter(top.members), None)


def _add(data: bytes | None, keys: Path, value: object, *, listed: bool) -> bytes:
    text = (data or b"").decode()
    root = node = _parse(text)
    depth = 0
    while node and depth < len(keys) and (inner := node.member(keys[depth])):
        node, depth = inner, depth + 1
    value = [value] if listed and depth < len(keys) else value
    for key in reversed(keys[depth + bool(node) :]):
        value = {key: value}
    newline = _newline(text)
    if root and node:
        unit = (root.members and _own_indent(text, root.members[0])) or "  "
        text = _with(text, node, f"{json.dumps(keys[depth])}: " if depth < len(keys) else "", value, unit)
    else:
        document = json.dumps(value, indent=2).replace("\n", newline) + newline
        text += document if data is None else newline + document
    return text.encode()


def _with(text: str, container: _Node, label: str, value: object, unit: str) -> str:
    newline, outer = _newline(text), _indent_at(text, container.head)

    def member(indent: str) -> str:
        return f"\n{label}{json.dumps(value, indent=unit)}".replace("\n", newline + indent)

    if not container.members:
        place = container.start + 1
        return text[:place] + newline + member(outer + unit) + newline + outer + text[place:]
    last, place = container.members[-1], _last_token(text, container.end - 1).end()
    indent = _own_indent(text, last)
    if indent is None and "\n" in text[last.end : place + 2]:  # it may follow a line comment
        indent = outer + unit
    added = f" {label}{json.dumps(value)}" if indent is None else member(indent)
    if last.comma is not None:
        return text[:place] + added + "," + text[place:]
    return text[: last.end] + "," + text[last.end : place] + added + text[place:]


def _is_only_for(text: str, container: _Node, node: _Node) -> bool:
    rest = text[container.start + 1 : node.head] + text[node.end : container.end - 1]
    return not rest.strip(" \t\r\n,") and not _BLANK_LINE.match(rest)


def _without(text: str, container: _Node, node: _Node) -> str:
    previous = _last_token(text, node.head)
    start, after = previous.end(), text[node.end :]
    index = container.members.index(node)
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif not index and _BLANK_LINE.match(text, start):
        after = after.removeprefix(_newline(text) + _indent_at(text, container.head))
    if previous[0].startswith("//") and not re.match(r"[ \t]*\r?\n", after):
        start = node.head
    if node.comma is None and index and (comma := container.members[index - 1].comma):
        return text[:comma] + text[comma + 1 : start] + after
    return text[:start] + after


def _last_token(text: str, before: int) -> re.Match[str]:
    """A comment is one too."""
    return max(_TOKEN.finditer(text, 0, before), key=re.Match.end)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_at(text: str, place: int) -> str:
    return indent_of(text[:place].rpartition("\n")[2])


def _own_indent(text: str, node: _Node) -> str | None:
    """None unless it begins its line."""
    lead = text[: node.head].rpartition("\n")[2]
    return None if lead.strip(" \t") else lead
