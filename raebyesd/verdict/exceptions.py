"""The conf's exceptions, each of which silences one rule on one path. Only the baseline's conf counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyesd.conf import CONF, Exemption, conf_or_default, parse_conf
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.trees import Change
from raebyesd.verdict import codes


def excepted(suspicion: Suspicion, exceptions: Sequence[Exemption]) -> Suspicion:
    """The note keeps the suspicion's tests, so that no replay or census brings the matter up again."""
    if message := _excuse(suspicion.code, suspicion.path, exceptions):
        return replace(suspicion, code=codes.NOTE_EXCEPTION, weight=Weight.SETUP, message=message, remedy="")
    return suspicion


def excepted_finding(finding: Finding, exceptions: Sequence[Exemption]) -> Finding:
    if message := _excuse(finding.code, finding.path, exceptions):
        return replace(finding, id="", code=codes.NOTE_EXCEPTION, level="note", message=message, remedy="")
    return finding


def added(change: Change) -> Iterator[Finding]:
    """For `scan`, which cannot tell who wrote a commit. To the daemon an agent's edit is a breach."""
    if CONF not in change.paths:
        return
    before, after = (conf_or_default(tree.read(CONF)).exceptions for tree in (change.before, change.after))
    for each in after:
        if not _excuse(each.code, each.path, before):
            message = (
                f"This adds an exception from {each.code} for {each.path}. It counts from the next change."
            )
            yield Finding(
                code=codes.ERR_NEW_EXCEPTION, level="review", path=CONF, message=message, new=each.reason
            )


def unread(change: Change) -> Iterator[Finding]:
    """For `scan`, which would otherwise pass over a mistyped exception in silence."""
    if (content := change.after.read(CONF)) is None:
        return
    try:
        parse_conf(content)
    except RaebyesError as error:
        yield Finding(
            code=codes.ERR_INVALID_CONF,
            level="review" if CONF in change.paths else "note",
            path=CONF,
            message=str(error),
            remedy="Until it is mended, `scan` takes no exception or other setting from it.",
        )


def _excuse(code: str, path: str, exceptions: Sequence[Exemption]) -> str:
    reasons = (each.reason for each in exceptions if (each.code, each.path) == (code, path))
    return next((f"{code} is excepted here: {reason}" for reason in reasons), "")
