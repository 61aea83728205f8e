"""The ways in which a test puts something else in the place of a name."""

from __future__ import annotations

import re
from typing import NamedTuple

from raebyesd.languages.python.imports import library
from raebyesd.languages.python.values import split_arguments
from raebyesd.languages.terms import Term, callee_of, walk

_PATCHER = re.compile(r"(?:unittest\.mock|mocker)\.patch(\.object|\.multiple)?|(?:monkeypatch\.)?setattr")


class Patch(NamedTuple):
    targets: list[Term]
    value: Term  # what `with ... as` binds
    injected: bool  # as a decorator, it passes the value to the test
    spies: bool  # the real thing still runs


def member(owner: Term, name: str) -> Term:
    if owner.op in ("ref", "lib"):
        return Term(owner.op, f"{owner.text}.{name}")
    return Term("attr", name, [owner])


def patch_of(term: Term) -> Patch | None:
    form = _PATCHER.fullmatch(callee_of(term))
    args, options = split_arguments(term.args[1:]) if form else ([], {})
    if not form or not args:
        return None
    owner, rest = args[0], args[1:]
    if owner.op == "str":
        owner = library(owner.text) or Term("ref", owner.text)
    if form[1] == ".multiple":
        return Patch([member(owner, name) for name in options], Term("mock"), injected=False, spies=False)
    if args[0].op != "str" and rest:
        owner, rest = member(owner, rest[0].text), rest[1:]
    given = rest[0] if rest else options.get("new")
    spies = "wraps" in options or any(owner in walk(each) for each in (*rest, *options.values()))
    return Patch([owner], given or Term("mock", owner.name), given is None, spies)


def reaches(target: Term, value: Term) -> bool:
    """Whether patching `target` replaces `value`: itself, or a method of an instance of its class."""
    if target == value:
        return True
    if target.op != "ref" or value.op != "attr" or target.name != value.text:
        return False
    owner = target.text.split(".")[-2:][0]
    return owner[:1].isupper() and any(part.op == "ref" and part.name == owner for part in walk(value))
