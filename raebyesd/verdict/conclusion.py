"""From findings to a verdict. The daemon, the tournament and `judge` all end here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from raebyes.wire import Finding, Report, Verdict
from raebyesd import words
from raebyesd.verdict import codes, static
from raebyesd.verdict.assess import Assessment


def concluded(
    tree_hash: str, found: Iterable[Finding], obstacle: str = "", achievement: str = "", then: str = ""
) -> Report:
    """`then` ends the sentence that asks for a review."""
    found = static.ranked(found)
    verdict: Verdict
    if blocks := static.at("block", found):
        verdict, summary = "blocked", to_mend(blocks)
    elif obstacle:
        verdict, summary = "unverified", obstacle
    elif reviews := static.at("review", found):
        verdict, summary = "review", f"{achievement}. Look at {words.count(len(reviews), 'finding')}{then}."
    else:
        verdict, summary = "verified", f"{achievement}, and the tests demand no less than before."
    return Report(verdict=verdict, summary=summary, tree_hash=tree_hash, findings=found)


def to_mend(blocks: list[Finding]) -> str:
    return f"{words.count(len(blocks), 'finding')} to mend."


def unsettled(assessment: Assessment, disturbed: frozenset[str]) -> Assessment:
    if not disturbed:
        return assessment
    return replace(
        assessment,
        disturbed=disturbed,
        findings=[each for each in assessment.findings if each.code != codes.ERR_UNVERIFIED_TURN],
        obstacle=f"{words.some(disturbed)} changed during each run of the checks, so none got a receipt. "
        "If the checks write it, have git ignore it, or name it under `generated`.",
    )
