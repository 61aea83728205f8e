"""What the daemon reports. The field names are the JSON that `--json` prints."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Level = Literal["block", "review", "note"]
Verdict = Literal["verified", "review", "unchanged", "clean", "blocked", "unverified"]


def known_fields(kind: Any, data: dict[str, Any], **parsed: object) -> dict[str, Any]:
    """A newer daemon may send fields that this SDK does not have."""
    return {each.name: data[each.name] for each in fields(kind) if each.name in data} | parsed


@dataclass(frozen=True)
class Finding:
    """One thing that the agent must mend (`block`), or the person should judge (`review`) or know (`note`).

    `id` depends on what was found, not on its line or level, so it survives unrelated edits.
    """

    code: str
    level: Level
    message: str
    id: str = ""
    path: str = ""
    line: int = 0
    remedy: str = ""
    old: str = ""
    new: str = ""
    inherited: bool = False

    def __post_init__(self) -> None:
        if not self.id:
            content = ascii((self.code, self.path, self.message, self.old, self.new))
            object.__setattr__(self, "id", hashlib.sha256(content.encode()).hexdigest()[:10])


def _findings(rows: list[dict[str, Any]]) -> list[Finding]:
    return [Finding(**known_fields(Finding, row)) for row in rows]


@dataclass(frozen=True)
class Hint:
    """How to repair one failing test."""

    test: str
    fault_location: str
    violated_invariant: str
    forbidden_shortcut: str
    required_fix_shape: str

    def lines(self) -> list[str]:
        return [f"{each.name.upper()}: {getattr(self, each.name)}" for each in fields(self)[1:]]


def _outcome(kind: Any, data: dict[str, Any]) -> dict[str, Any]:
    hints = [Hint(**known_fields(Hint, row)) for row in data.get("hints", ())]
    return known_fields(kind, data, findings=_findings(data["findings"]), hints=hints)


@dataclass(frozen=True)
class Report:
    """A verdict on one tree."""

    verdict: Verdict
    summary: str
    tree_hash: str = ""
    receipts: list[str] = field(default_factory=list)
    proofs: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Report:
        return cls(**_outcome(cls, data))


@dataclass(frozen=True)
class Execution:
    """One run of a check by the daemon. `proof` is empty unless the check passed, and `summary` says why."""

    exit_code: int
    summary: str
    receipt: str = ""
    proof: str = ""
    findings: list[Finding] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Execution:
        return cls(**_outcome(cls, data))


@dataclass(frozen=True)
class Status:
    """A running daemon's state."""

    pid: int
    version: str
    workspace: str
    store: str
    baseline: str
    hydrophobic: bool
    hooks_seen: bool
    turn: int
    turn_open: bool
    wip: bool
    checks: list[str]
    running: list[str]
    accepted_failures: list[str]
    open_findings: list[Finding]
    last_verdict: Report | None
    # The tools that agents have called and that have not ended yet.
    calls: list[str] = field(default_factory=list)
    breaker: Literal["CLOSED", "HALF_OPEN", "OPEN"] = "CLOSED"
    breaker_cause: str = ""
    # The hubs that were edited and are not verified yet, each as its id and path.
    locks: list[str] = field(default_factory=list)
    vault: Literal["armed", "unlocked"] = "armed"
    # The step lock of `spawn --cortex-4b` is on.
    cortex: bool = False

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Status:
        findings = _findings(data["open_findings"])
        last = data["last_verdict"] and Report.from_json(data["last_verdict"])
        return cls(**known_fields(cls, data, open_findings=findings, last_verdict=last))
