"""Tests that the agent wrote itself, saw fail, and then changed.

No baseline holds them, and an agent often mends its own mistakes, so nothing here blocks. But a turn that
got green by dropping its own failing assertion is not one to pass in silence.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from raebyes.wire import Finding
from raebyesd import words
from raebyesd.checks.model import Result
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.runs.tally import file_of
from raebyesd.trees import Change, Tree
from raebyesd.verdict import codes, generated
from raebyesd.verdict.inquiry import Inquiry, with_old_tests

MOST_DRAFTS = 8


def findings(inquiry: Inquiry, last_failed: Mapping[str, Tree]) -> Iterator[Finding]:
    """`last_failed` has, for each test's origin, the latest tree on which it failed."""
    change = inquiry.change
    drafts: dict[str, tuple[Tree, set[str]]] = {}
    for origin, tree in last_failed.items():
        path = file_of(origin)
        if tree.entries.get(path) not in (change.before.entries.get(path), change.after.entries.get(path)):
            drafts.setdefault(tree.hash, (tree, set()))[1].add(origin)
    # What the baseline has of a test is judged against the baseline.
    judged = {test for each in inquiry.inspection.suspicions for test in each.tests}
    for tree, origins in list(drafts.values())[-MOST_DRAFTS:]:
        rows = (row for origin in origins - judged for row in inquiry.now.rows.get(origin, ()))
        skipped = {row.origin: row for row in rows if row.outcome == "skipped"}
        yield from map(_skipped, skipped.values())
        if origins := origins - judged - skipped.keys():
            yield from _since(inquiry, tree, origins)


def _skipped(test: Result) -> Finding:
    name = test.origin.partition("::")[2]
    return Finding(
        code=codes.ERR_TEST_NOT_RUN,
        level="review",
        path=file_of(test.origin),
        line=test.line,
        message=f"The agent saw {name} fail, and now it is skipped or expected to fail.",
        new=test.message,
    )


def _since(inquiry: Inquiry, draft: Tree, origins: set[str]) -> Iterator[Finding]:
    change = Change(draft, inquiry.change.after)
    inspection = generated.inspect(change)
    weights = (Weight.CHEAT, Weight.LOSS, Weight.REWRITE)
    suspicions = [
        each for each in inspection.suspicions if each.weight in weights and origins & {*each.tests}
    ]
    if suspicions and inspection.source:
        tally = inquiry.replayed(origins, with_old_tests(change, inspection, inspection.yardstick))
        suspicions = [each for each in suspicions if any(map(tally.failed, origins & {*each.tests}))]
    noted: dict[str, set[str]] = defaultdict(set)
    for each in suspicions:
        # Correcting an expectation, and throwing away a scratch file, are everyday things.
        if each.weight is Weight.REWRITE or each.path not in inquiry.change.after:
            noted[each.path] |= {test.partition("::")[2] for test in origins & {*each.tests}}
        else:
            yield _for_review(each)
    for path, names in noted.items():
        what = "changed what it expects" if path in inquiry.change.after else "removed its file"
        message = f"The agent wrote {words.some(names)}, saw it fail, and then {what}."
        yield Finding(code=codes.NOTE_OWN_TEST, level="note", path=path, message=message)


def _for_review(suspicion: Suspicion) -> Finding:
    finding = suspicion.finding("review")
    why = "The agent wrote this test itself, and it still fails as first written."
    return replace(finding, message=f"{finding.message} {why}", remedy="")
