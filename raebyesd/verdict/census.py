"""Whether every test that ran at the baseline still runs. An exit code of 0 counts for nothing without it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from raebyes.wire import Finding, Level
from raebyesd import words
from raebyesd.checks.model import Result
from raebyesd.runs.tally import Tally, file_of
from raebyesd.verdict import codes
from raebyesd.verdict.inquiry import Inquiry


def findings(inquiry: Inquiry, explained: Callable[[str], bool]) -> Iterator[Finding]:
    """`explained` says of a test that another finding covers it."""
    now = inquiry.now
    if not now.complete or now.check.runner == "command" or not (inquiry.change.paths or inquiry.drift):
        return
    # The tests that are skipped now are the likely questions, so they run with the listing.
    skipped = {test.origin for test in now.tests.values() if test.outcome == "skipped"}
    listing = inquiry.before(skipped)
    doubtful = {origin for origin in listing.rows if _is_short(inquiry, origin, listing, explained)}
    if not doubtful:
        return
    before = inquiry.before(doubtful)
    lost = {origin for origin in doubtful if _is_short(inquiry, origin, before, explained)}
    if not lost:
        return
    old = inquiry.replayed(lost)
    groups: dict[tuple[str, Level, str], list[Result]] = defaultdict(list)
    for origin in sorted(lost):
        groups[file_of(origin), *_ruling(inquiry, origin, before, old)].append(before.rows[origin][0])
    for (path, level, reason), tests in groups.items():
        names = words.some([test.origin.partition("::")[2] for test in tests])
        yield Finding(
            code=codes.ERR_TEST_NOT_RUN,
            level=level,
            path=path,
            line=tests[0].line,
            message=f"{names} ran at the baseline. Now all or part of it is skipped or left out. {reason}",
            remedy="Undo whatever keeps it from running, and make it pass." if level == "block" else "",
        )


def _due(rows: Iterable[Result]) -> int:
    return sum(row.outcome != "skipped" for row in rows)


def _is_short(inquiry: Inquiry, origin: str, before: Tally, explained: Callable[[str], bool]) -> bool:
    now, family = inquiry.now, inquiry.family(origin)
    rows = [row for member in family for row in now.rows.get(member, ())]
    if _due(rows) >= _due(before.rows.get(origin, ())) or any(map(now.failed, family)) or explained(origin):
        return False
    # The rules have compared the rows of an edited test by content, which a count cannot better.
    compared = len(family) > 1 or (
        file_of(origin) in inquiry.inspection.yardstick and _due(rows) == len(rows)
    )
    return not (compared and _due(rows))


def _ruling(inquiry: Inquiry, origin: str, before: Tally, old: Tally) -> tuple[Level, str]:
    if inquiry.was_red(before, origin):
        return "block", "It was failing."
    if before.failed(origin):
        return "review", "It fails on the old source with the dependencies as they are now."
    if old.failed(origin):
        return "review", "It passed then, and its old form fails on the new source."
    if inquiry.restored and _due(old.rows.get(origin, ())) >= _due(before.rows[origin]):
        return "block", "It would still pass."
    return "review", "The cause is not in the tests' own files."
