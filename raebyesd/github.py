"""A verdict as GitHub Actions takes it: annotations, a job summary and a step's outputs."""

from __future__ import annotations

import html
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from raebyes import account
from raebyes.account import printable
from raebyes.grades import Grade
from raebyes.wire import Finding

MOST_FINDINGS = 50
MOST_CHARACTERS = 2000  # of each text, since a summary may have 1 MB in all

_COMMANDS = {"block": "error", "review": "warning", "note": "notice"}


def publish(grade: Grade, say: Callable[[str], None], sarif: Path | None) -> None:
    """The runner obeys commands anywhere in a log, so a patch's text is printed only inside ours."""
    say(f"RAEBYES {grade.verdict}")
    say(f"::{'error' if grade.verdict == 'unverified' else 'notice'} title=RAEBYES::{_data(grade.summary)}")
    for finding in grade.findings[:MOST_FINDINGS]:
        say(annotation(finding))
    _append("GITHUB_STEP_SUMMARY", "\n".join(summary(grade)))
    _append("GITHUB_OUTPUT", f"verdict={grade.verdict}\noutcome={grade.outcome}\nsarif={sarif or ''}")


def annotation(finding: Finding) -> str:
    place = {"file": finding.path, "line": str(max(finding.line, 1))} if finding.path else {}
    properties = (f"{name}={_property(value)}" for name, value in (place | {"title": finding.code}).items())
    _, *quoted = (text.strip() for _, text in account.finding_lines([finding]))
    text = "\n".join([finding.message, *quoted, f"id {finding.id}"])
    return f"::{_COMMANDS[finding.level]} {','.join(properties)}::{_data(text)}"


def summary(grade: Grade) -> Iterator[str]:
    """One HTML block with no empty line in it, so that nothing in it is read as Markdown."""
    yield f"<h2>RAEBYES: {grade.verdict}</h2>"
    yield f"<p>{_code(grade.summary)}</p>"
    for check in grade.checks:
        yield f"<p>{_code(check.command)}: {check.tally}</p>"
    for each in grade.findings[:MOST_FINDINGS]:
        lines = "&#10;".join(_text(text) for _, text in account.finding_lines([each]))
        yield f"<div><b>{each.code}</b>, id {each.id}<pre>{lines}</pre></div>"
    if (more := len(grade.findings) - MOST_FINDINGS) > 0:
        yield f"<p>The SARIF file has {more} more.</p>"


def _data(text: str) -> str:
    return "%0A".join(printable(line).replace("%", "%25") for line in text[:MOST_CHARACTERS].split("\n"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def _text(text: str) -> str:
    return html.escape(printable(text[:MOST_CHARACTERS]))


def _code(text: str) -> str:
    """GitHub makes no link or mention of what is in code."""
    return f"<code>{_text(text)}</code>"


def _append(variable: str, text: str) -> None:
    if name := os.environ.get(variable):
        with open(name, "a", encoding="utf-8") as file:
            file.write(f"{text}\n")
