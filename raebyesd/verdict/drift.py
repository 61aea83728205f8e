"""What the person is told when something that a check rests on, outside the tree, has changed."""

from __future__ import annotations

from collections.abc import Iterator

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks import installed
from raebyesd.runs.surroundings import Drift
from raebyesd.trees import short_id
from raebyesd.verdict import codes
from raebyesd.verdict.inquiry import Inquiry

_SETTING = "It sets up the checks' environment, where it can steer any test, and it changed."
_SUBMODULE = "This submodule changed. The checks ran with it, but no rule or replay has judged its files."


def note(drift: Drift) -> Iterator[Finding]:
    parts = [f"{verb} {words.some(names)}" for verb, names in (("+", drift.came), ("-", drift.went)) if names]
    if parts:
        message = f"The installed packages changed: {'; '.join(parts)}."
        yield Finding(code=codes.NOTE_DEPENDENCIES, level="note", message=message)


def findings(inquiry: Inquiry) -> Iterator[Finding]:
    """A run at the baseline has the same wrapper, settings and packages, so no run can clear these."""
    drift, change, now = inquiry.drift, inquiry.change, inquiry.now
    yield from note(drift)
    tracked = change.paths & installed.settings(now.check, inquiry.lab.root)
    for path in sorted(tracked | drift.files):
        # The contents stay out of the finding, because such files hold secrets.
        content = change.after.entries.get(path), sorted(each for each in drift.now if f"{path}@" in each)
        yield Finding(
            id=short_id(codes.ERR_ENVIRONMENT_CHANGED, path, content),
            code=codes.ERR_ENVIRONMENT_CHANGED,
            level="review",
            path=path.removesuffix("/"),
            message=_SUBMODULE if path.endswith("/") else _SETTING,
        )
    skipped = [each.id for each in (*now.unloaded.values(), *now.tests.values()) if each.outcome == "skipped"]
    if drift.removed and skipped and not inquiry.earlier.complete:
        yield Finding(
            code=codes.ERR_ENVIRONMENT_CHANGED,
            level="review",
            message=f"{words.some(drift.removed)} was uninstalled, and {words.some(skipped)} is skipped. "
            "No run from before shows whether it was.",
        )
