"""Reports as a SARIF 2.1.0 log, for code-scanning tools."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import raebyes
from raebyes.wire import Finding, Report
from raebyesd.lessons import lessons

_LEVELS = {"block": "error", "review": "warning", "note": "note"}


def log(reports: Mapping[str, Report]) -> dict[str, Any]:
    """`reports` are by commit. The empty name stands for a change that is no single commit."""
    found = [(commit, finding) for commit, report in reports.items() for finding in report.findings]
    rules = [_rule(code) for code in sorted({finding.code for _, finding in found})]
    driver = {"name": "RAEBYES", "version": raebyes.__version__, "rules": rules}
    results = [_result(finding, commit) for commit, finding in found]
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}


def _rule(code: str) -> dict[str, Any]:
    meaning = lessons()[code].meaning
    return {
        "id": code,
        "shortDescription": {"text": meaning.partition(". ")[0].removesuffix(".") + "."},
        "fullDescription": {"text": meaning},
        "help": {"text": f"`raebyes explain {code}` says more."},
    }


def _result(finding: Finding, commit: str) -> dict[str, Any]:
    quoted = (f"{word}: {code}" for word, code in (("Was", finding.old), ("Now", finding.new)) if code)
    text = "\n".join(filter(None, [finding.message, *quoted, finding.remedy]))
    result: dict[str, Any] = {
        "ruleId": finding.code,
        "level": _LEVELS[finding.level],
        "message": {"text": _plain(text)},
        "partialFingerprints": {"finding/v1": finding.id},
    }
    if finding.path:
        file = {"uri": quote(os.fsencode(finding.path)), "uriBaseId": "%SRCROOT%"}
        place = {"artifactLocation": file, "region": {"startLine": max(finding.line, 1)}}
        result["locations"] = [{"physicalLocation": place}]
    return result | ({"properties": {"commit": commit}} if commit else {})


def _plain(text: str) -> str:
    """SARIF reads `{0}` as a placeholder and `[text](target)` as a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "] (")
