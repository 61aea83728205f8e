"""The phases of a turn. The model's own actions move it along: it never has to announce one."""

from __future__ import annotations

from typing import Literal

from raebyes_agent.events import Phase
from raebyes_agent.wall import Refused

# `patch` is a shell command too. `red` and `green` are the supervisor's moves, and never the model's.
Move = Literal["look", "plan", "patch", "check", "answer", "red", "green"]

_ALWAYS: dict[Move, Phase] = {"patch": "PATCH", "answer": "VERIFY"}

MOVES: dict[Phase, dict[Move, Phase]] = {
    "TRIAGE": {**_ALWAYS, "look": "LOCALIZE", "plan": "PLAN", "check": "VERIFY"},
    "LOCALIZE": {**_ALWAYS, "look": "LOCALIZE", "plan": "PLAN", "check": "VERIFY"},
    "PLAN": {**_ALWAYS, "look": "LOCALIZE", "plan": "PLAN", "check": "VERIFY"},
    "PATCH": {**_ALWAYS, "look": "PATCH", "plan": "PLAN", "check": "VERIFY"},
    "VERIFY": {**_ALWAYS, "look": "LOCALIZE", "plan": "PLAN", "red": "DIAGNOSE", "green": "VERIFY"},
    "DIAGNOSE": {**_ALWAYS, "look": "DIAGNOSE", "plan": "DIAGNOSE"},
}

_INSTEAD: dict[Phase, str] = {
    "VERIFY": "The checks have just passed on these files. Go on with the task, or give your final answer.",
    "DIAGNOSE": "No file has changed since the checks failed. Mend the fault with apply_patch, or concede.",
}


def after(phase: Phase, move: Move) -> Phase:
    if move not in MOVES[phase]:
        raise Refused(_INSTEAD.get(phase, f"That is no step of {phase}."))
    return MOVES[phase][move]
