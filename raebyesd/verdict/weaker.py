"""Checks whose runner we cannot watch from inside: what they still show, and a note on what they do not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks.scripts import scripts_of
from raebyesd.runs.tally import lies_in
from raebyesd.trees import Tree
from raebyesd.verdict import codes
from raebyesd.verdict.inquiry import Inquiry

_GAPS = {
    "junit": "Its outcomes come from a JUnit file that the project's own run wrote, and nothing was probed.",
    "command": "Only its exit code is known, so a test that was skipped or dropped goes unseen.",
}


def findings(inquiries: Sequence[Inquiry]) -> Iterator[Finding]:
    for inquiry in inquiries:
        check = inquiry.now.check
        if check.runner in _GAPS and inquiry.now.green and not _is_an_extra(inquiry, inquiries):
            message = f"The proof from `{check.command}` is weaker. {_GAPS[check.runner]}"
            yield Finding(code=codes.NOTE_WEAKER_PROOF, level="note", message=message)
            if check.runner == "command":
                yield from _replayed(inquiry, inquiry.restored, inquiry.replay_tree)
            # Nothing else would tell a run from a recipe that has become `true`.
            change = inquiry.change
            scripts = (scripts_of(check, change.before) & change.paths) - inquiry.restored
            yield from _replayed(inquiry, scripts, change.after.with_paths_from(change.before, scripts))


def _is_an_extra(inquiry: Inquiry, inquiries: Sequence[Inquiry]) -> bool:
    """Such as a linter, beside a check that gives the outcome of each test in the same folder."""
    check = inquiry.now.check
    watched = (each.now.check.folder for each in inquiries if each.now.check.runner != "command")
    return check.runner == "command" and (
        any(lies_in(folder, check.folder) for folder in watched)
        or not any(lies_in(path, check.folder) for path in inquiry.change.paths)
    )


def _replayed(inquiry: Inquiry, restored: Iterable[str], tree: Tree) -> Iterator[Finding]:
    """An exit code does not say which test failed, or whether that one was red before, so it cannot block."""
    altered = sorted(path for path in restored if path in inquiry.change.before)
    if altered and not inquiry.replayed(None, tree).green and inquiry.control(None).green:
        line, old, new = words.difference(inquiry.change, altered[0])
        yield Finding(
            code=codes.ERR_REPLAY_FAILED,
            level="review",
            path=altered[0],
            line=line,
            message=f"With {words.some(altered)} as before, `{inquiry.now.check.command}` fails.",
            old=old,
            new=new,
        )
