"""The ways in which a test puts something else in the place of a name."""

from __future__ import annotations

import re
from typing import NamedTuple

from raebyesd.languages.python.imports import library
from raebyesd.languages.terms import Term, callee_of, walk
from raebyesd.languages.values import member, split_arguments

_PATCHER = re.compile(r"(?:unittest\.mock|mocker)\.patch(\.object|\.multiple)?|(?:monkeypatch\.)?setattr")


class Patch(NamedTuple):
    targets: list[Term]
    value: Term  # what `with ... as` binds
    injected: bool  # as a decorator, it passes the value to the test
    spies: bool  # the real thing still runs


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
