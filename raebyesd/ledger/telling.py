"""Antibodies and decisions in words, for agents and people."""

from __future__ import annotations

from collections.abc import Sequence

from raebyes.account import printable
from raebyesd.ledger.chain import Record

MOST_ANTIBODIES = 3
MOST_DECISIONS = 30

_AUTHORS = {"agent": "an agent or a script, not the person"}


def line(record: Record) -> str:
    rules = [
        *(f"the pattern `{each}`" for each in record.patterns if record.by != "daemon"),
        *(f"changes to `{each}`" for each in record.paths),
        *(f"importing `{each}`" for each in record.imports),
    ]
    asides = [
        f"in {record.path}" if record.path else "",
        f"against {', '.join(rules)}" if rules else "",
        f"recorded by {_AUTHORS[record.by]}" if record.by in _AUTHORS else "",
    ]
    aside = "; ".join(filter(None, asides))
    return printable(" ".join(filter(None, [record.id, record.code, record.text, aside and f"({aside})"])))


def antibodies(records: Sequence[Record]) -> str:
    return _listed("RAEBYES remembers what failed here before:", records, MOST_ANTIBODIES, "immunize")


def decisions(records: Sequence[Record]) -> str:
    return _listed("Keep to this project's decisions:", records, MOST_DECISIONS, "decision")


def _listed(heading: str, records: Sequence[Record], most: int, command: str) -> str:
    """The person's before the daemon's before an agent's, and the newest of each."""
    ranked = [each for by in ("person", "daemon", "agent") for each in reversed(records) if each.by == by]
    lines = [f"  {line(each)}" for each in ranked[:most]]
    if len(records) > most:
        lines.append(f"  ... and {len(records) - most} more; `raebyes {command}` lists them.")
    return "\n".join([heading, *lines]) if lines else ""
