"""Failures that say that a service is down or that confinement is in the way, and nothing about the code."""

from __future__ import annotations

import re

from raebyesd.checks.model import Result

_ERRORS = re.compile(
    r"Connect(ion)?(Refused|Failure)?Error|gaierror|ServerSelectionTimeout|NoBrokersAvailable"
)
_WORDS = re.compile(
    r"connection refused|(could not|can't|cannot|unable to|failed to) connect|connection to server .* failed"
    r"|could not translate host name|name or service not known|nodename nor servname|name resolution"
    r"|network is unreachable|no route to host|error while fetching server api version",
    re.IGNORECASE,
)


def is_outage(result: Result) -> bool:
    if result.denied:
        return True
    # An assertion's message may quote anything.
    if result.outcome != "failed" or result.error == "AssertionError":
        return False
    return bool(_ERRORS.search(result.error) or _WORDS.search(result.message))


def cause(result: Result) -> str:
    if result.denied:
        return result.advice
    lines = result.message.splitlines() or [""]
    line = next(filter(_WORDS.search, lines), lines[0]).strip()
    return " ".join(filter(None, [f"{result.error}: {line}".removesuffix(": "), result.advice]))
