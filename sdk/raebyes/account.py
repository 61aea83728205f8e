"""Verdicts and findings in words, the same on a terminal and in a client's transcript."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from raebyes.wire import Finding, Report

# A style (a verdict, a level, `old`, `new` or `remedy`) and the text.
Line = tuple[str, str]

MOST_FINDINGS = 12
MOST_CODE_LINES = 8
MOST_COLUMNS = 400

# Controls, direction overrides, and the surrogates that stand for bytes of an undecodable name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that cannot move the cursor or pass for another line."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def uncoloured(output: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", output)


def report_lines(
    report: Report, *, remedies: bool = True, most: int | None = MOST_FINDINGS
) -> Iterator[Line]:
    yield report.verdict, printable(" ".join([f"RAEBYES {report.verdict}: {report.summary}", *report.proofs]))
    yield from finding_lines(report.findings, remedies=remedies, most=most)


def findings_text(findings: Sequence[Finding]) -> str:
    return plain(finding_lines(findings))


def finding_lines(
    findings: Sequence[Finding], *, remedies: bool = True, most: int | None = MOST_FINDINGS
) -> Iterator[Line]:
    shown = findings[:most]
    for finding in shown:
        yield finding.level, printable(f"  {headline(finding)}")
        yield from _code("old", "-", finding.old)
        yield from _code("new", "+", finding.new)
        if remedies and finding.remedy:
            yield "remedy", printable(f"    -> {finding.remedy}")
    if len(findings) > len(shown):
        yield "note", f"  ... and {len(findings) - len(shown)} more; --json lists them all."


def headline(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    label = f"{finding.level}, from an earlier turn" if finding.inherited else finding.level
    return " ".join(filter(None, [f"[{label}]", finding.code, place])) + f": {finding.message}"


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(text for _, text in lines)


def _code(style: str, sign: str, code: str) -> Iterator[Line]:
    lines = code.splitlines()
    for line in lines[:MOST_CODE_LINES]:
        yield style, printable(f"    {sign} {line[:MOST_COLUMNS]}{'...' if len(line) > MOST_COLUMNS else ''}")
    if len(lines) > MOST_CODE_LINES:
        yield style, f"    {sign} ... {len(lines) - MOST_CODE_LINES} more lines"
