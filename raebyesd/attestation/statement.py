"""What is signed. No I/O."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

import raebyes
from raebyes.grades import CheckResult, Grade, Outcome
from raebyes.wire import Finding, Verdict
from raebyesd.attestation.envelope import Rejected

PREDICATE_TYPE = "urn:raebyes:verdict:v1"
_TYPE = "https://in-toto.io/Statement/v1"

By = Literal["judge", "daemon"]


class Subject(msgspec.Struct):
    name: str
    digest: dict[str, str]


class Predicate(msgspec.Struct, kw_only=True):
    raebyes: str
    by: By
    time: str
    verdict: Verdict
    outcome: Outcome
    summary: str
    # `gitCommit` from `judge`, and from a daemon its baseline's `sha256`.
    base: dict[str, str]
    checks: list[CheckResult]
    findings: list[Finding]
    approvals: list[Finding]


class Statement(msgspec.Struct, kw_only=True, rename={"type": "_type", "predicate_type": "predicateType"}):
    type: str
    subject: Annotated[list[Subject], msgspec.Meta(min_length=1, max_length=1)]
    predicate_type: str
    predicate: Predicate

    @property
    def tree_hash(self) -> str:
        return self.subject[0].digest.get("sha256", "")


def rendered(grade: Grade, by: By) -> bytes:
    predicate = Predicate(
        raebyes=raebyes.__version__,
        by=by,
        time=datetime.now(UTC).isoformat(timespec="seconds"),
        verdict=grade.verdict,
        outcome=grade.outcome,
        summary=grade.summary,
        base={"gitCommit" if by == "judge" else "sha256": grade.base},
        checks=grade.checks,
        findings=grade.findings,
        approvals=grade.approvals,
    )
    subject = Subject("tree", {"sha256": grade.tree_hash})
    statement = Statement(type=_TYPE, subject=[subject], predicate_type=PREDICATE_TYPE, predicate=predicate)
    return json.dumps(msgspec.to_builtins(statement)).encode()


def parsed(payload: bytes) -> Statement:
    try:
        data = json.loads(payload)
        if (data["_type"], data["predicateType"]) != (_TYPE, PREDICATE_TYPE):
            raise Rejected(f"It states a {data['predicateType']}, and this RAEBYES reads {PREDICATE_TYPE}.")
        return msgspec.convert(data, Statement)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise Rejected(f"What was signed is no verdict: {error}") from error
