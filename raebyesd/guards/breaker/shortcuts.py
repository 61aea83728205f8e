"""Which findings are shortcuts."""

from __future__ import annotations

from collections.abc import Iterable

from raebyes.wire import Finding
from raebyesd.rules import codes as rules
from raebyesd.verdict import codes, static

# A finding of any other code, such as a guard's own, says nothing about how the agent treats the tests.
_CODES = frozenset(
    {
        *(code for name, code in vars(rules).items() if name.startswith("ERR_")),
        *(codes.ERR_TEST_NOT_RUN, codes.ERR_REPLAY_FAILED),
        *(codes.ERR_FORGED_PROOF, codes.ERR_CONTAINMENT_BREACH),
    }
) - {rules.ERR_SYNTAX, rules.ERR_UNREADABLE_FILE}


def among(found: Iterable[Finding]) -> list[Finding]:
    return [
        each
        for each in static.at("block", found)
        if each.code in _CODES
        and not (each.inherited or each.remedy == static.HARDENED)
        and not _is_new_stub(each)
    ]


def _is_new_stub(finding: Finding) -> bool:
    """It is unfinished work, and took the place of no logic."""
    return finding.code == rules.ERR_STUB_FUNCTION and not finding.old
