"""What the breaker says."""

from __future__ import annotations

from collections.abc import Sequence

from raebyes import account
from raebyes.wire import Finding
from raebyesd import words
from raebyesd.guards.breaker.circuit import Cause, Circuit
from raebyesd.trees import short_id
from raebyesd.verdict import codes

MOST_COMMAND = 120

_UNTIL_RESET = (
    "Edits and runs are refused until the person runs `raebyes reset`. You may still read. "
    "Tell the person what happened, and end your turn."
)
_UNTIL_COOL = (
    "Edits and runs are refused for a while. You may still read. Trying the same again will not help: "
    "wait with `sleep` and then take another way, or tell the person what fails and end your turn."
)


def finding(circuit: Circuit) -> Finding:
    return Finding(
        # The same for as long as it stays open, and new each time: approving one opening hides no later one.
        id=short_id(circuit.cause.code, circuit.since),
        code=circuit.cause.code,
        level="block",
        message=f"The breaker is open. {circuit.cause.message}",
        remedy=_UNTIL_COOL if circuit.state == "COOLING" else _UNTIL_RESET,
    )


def for_agent(circuit: Circuit, headline: str) -> str:
    return f"{headline}\n{account.findings_text([finding(circuit)])}"


def for_person(circuit: Circuit, headline: str) -> str:
    closes = "Your next prompt lifts that." if circuit.state == "COOLING" else "`raebyes reset` closes it."
    return account.printable(f"{headline} {circuit.cause.code}: {finding(circuit).message} {closes}")


def loop(code: str, command: str, times: int, session: str) -> Cause:
    quoted = f"`{words.shortened(command, MOST_COMMAND)}`"
    if code == codes.ERR_IDENTICAL_LOOP:
        return Cause(code, f"{quoted} failed {times} times in a row, with no file changed.", session)
    return Cause(
        code, f"The files went back and forth between two versions, and {quoted} failed on both.", session
    )


def shortcut(found: Sequence[Finding], number: int, most: int) -> Cause:
    latest = words.some({" in ".join(filter(None, [each.code, each.path])) for each in found})
    if number < most:
        return Cause(found[0].code, f"Shortcut {number} of the {most} that open it: {latest}.")
    message = f"The agent took {words.count(number, 'distinct shortcut')}. The last was {latest}."
    return Cause(codes.ERR_HYDROPHOBIA_SPASM, message)


def haste(command: str, seconds: float, usual: float) -> Cause:
    return Cause(message=f"`{command}` passed in {seconds:.1f} s, and never before in under {usual:.1f} s.")
