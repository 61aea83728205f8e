"""Judging how a conflict was resolved. Either side's lines were someone's to write, so it is never more than
`review` to choose one. What goes against both sides is judged like any other edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from raebyes.wire import Finding
from raebyesd.trees import Change
from raebyesd.verdict import generated, static

_WHY = "A merge conflict was resolved this way."


def reconsider(found: list[Finding], change: Change, rivals: Mapping[str, bytes | None]) -> list[Finding]:
    """`found` was judged against the baseline's side of each conflict, and `rivals` holds the other."""
    if not rivals:
        return found
    ours = {each.id for each in _about(change, rivals)}
    theirs = _about(Change(change.before.with_files(rivals), change.after), rivals)
    one_sided = ours ^ {each.id for each in theirs}
    return [
        _for_review(each) if each.id in one_sided else each
        for each in [*found, *(each for each in theirs if each.id not in ours)]
    ]


def _about(change: Change, paths: Mapping[str, object]) -> list[Finding]:
    return [
        each
        for each in static.findings(generated.inspect(change))
        if each.path in paths and each.level != "note"
    ]


def _for_review(finding: Finding) -> Finding:
    return replace(finding, level="review", message=f"{finding.message} {_WHY}", remedy="")
