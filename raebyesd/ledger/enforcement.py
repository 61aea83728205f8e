"""Standing antibodies and decisions, held against a change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from raebyes.link import RaebyesError
from raebyes.wire import Finding, Level
from raebyesd import words
from raebyesd.ledger import patterns
from raebyesd.ledger.additions import Additions, Hit
from raebyesd.ledger.chain import DECISIONS, Record
from raebyesd.rules.wording import quoted
from raebyesd.trees import Change, short_id

ERR_FORBIDDEN = "ERR_FORBIDDEN"
ERR_KNOWN_FAILURE = "ERR_KNOWN_FAILURE"
ERR_UNCHECKED_PATTERN = "ERR_UNCHECKED_PATTERN"

MOST_TIMEOUTS = 4
UNTOUCHABLE = "This file may not change."

_REMEDY = "Do it another way. If the decision is wrong, say so: only the person can retire it."


def findings(change: Change, records: Sequence[Record]) -> list[Finding]:
    if not change.paths:
        return []
    added, found = Additions(change), list[Finding]()
    unchecked: dict[str, str] = {}
    # The person's come first, so that an agent's slow patterns cannot use up their time.
    for record in sorted(records, key=lambda each: each.by != "person"):
        try:
            if len(unchecked) >= MOST_TIMEOUTS and record.by == "agent" and (record.patterns or record.paths):
                raise TimeoutError
            found.extend(_against(record, added))
        except (TimeoutError, RaebyesError) as error:
            unchecked[record.id] = str(error) if isinstance(error, RaebyesError) else "It ran out of time."
    return found + ([_unchecked(unchecked)] if unchecked else [])


def _against(record: Record, added: Additions) -> Iterator[Finding]:
    for module in record.imports:
        yield from _per_file(record, added.with_import(module, record.path), f"an import of `{module}`")
    for text in record.paths:
        for path in sorted(patterns.matching(patterns.glob(text), added.paths)):
            yield _touched(record, added.change, path)
    for pattern in record.patterns:
        what = "a line of that shortcut" if record.by == "daemon" else f"a line that matches `{pattern}`"
        yield from _per_file(record, added.with_pattern(pattern, record.path), what)


def _per_file(record: Record, hits: Sequence[Hit], what: str) -> Iterator[Finding]:
    for path, group in groupby(hits, lambda hit: hit.path):
        lines = list(group)
        code = "\n".join(hit.text for hit in lines)
        finding = _finding(record, path, f"This adds {what}.", (what, code))
        yield replace(finding, line=lines[0].line, new=quoted(code))


def _touched(record: Record, change: Change, path: str) -> Finding:
    line, old, new = words.difference(change, path)
    finding = _finding(record, path, UNTOUCHABLE, change.after.entries.get(path))
    return replace(finding, line=line, old=old, new=new)


def _finding(record: Record, path: str, what: str, content: object) -> Finding:
    """The id covers all of the content, of which a finding quotes only the start: approvals go by it."""
    decision = record.id.startswith(DECISIONS.prefix)
    # Nobody chose the pattern of an automatic antibody, and `--hydrophobic` would make a review block.
    level: Level = "block" if decision else "note" if record.by == "daemon" else "review"
    return Finding(
        id=short_id(record.key, path, content),
        code=ERR_FORBIDDEN if decision else ERR_KNOWN_FAILURE,
        level=level,
        path=path,
        message=f"{what} {record.id}: {record.text}",
        remedy=_REMEDY if decision else "",
    )


def _unchecked(reasons: dict[str, str]) -> Finding:
    return Finding(
        code=ERR_UNCHECKED_PATTERN,
        level="review",
        message=f"The change was not held against {words.some(reasons)}. {reasons[min(reasons)]}",
        remedy="The person can replace a pattern with `--supersedes`.",
    )
