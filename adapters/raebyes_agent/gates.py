"""What keeps a weak model on its way. Each gate belongs to one turn, and none calls the model."""

from __future__ import annotations

import json
import re
import time
from collections import Counter

from raebyes_agent.events import Called, Ending, Gate, Told
from raebyes_agent.settings import Settings

MOST_UNUSABLE = 3  # replies in a row
REPEATS = 3

_PLANS = re.compile(
    r"(?im)(?:^|[.:!] +)(?:(?:first|next|now|then),? )?"
    r"(?:(?:I|we)(?:['\u2019]ll| will| am going to| need to)|let['\u2019]s|let me(?! know))\b"
)
_ACT = "You described a step, and did not take it. Call the tool now, or give your final answer."
_SELF_CHECK = (
    "You have changed no file. Check your answer against the task. If the task asks for a change, make it "
    "now with the tools. If it asks a question, check the code, and give your answer again in full."
)
_STUCK = f"You have made this same call {REPEATS} times on the same files. Do something else, or concede."


class Over(Exception):
    """The turn ends without an answer. The text says why, to the person."""

    def __init__(self, ending: Ending, cause: str) -> None:
        super().__init__(cause)
        self.ending: Ending = ending


class Gates:
    def __init__(self, settings: Settings) -> None:
        self.actions = 0
        self.tokens = 0
        self._settings = settings
        self._began = time.monotonic()
        self._unusable = 0
        self._passed: set[Gate] = set()
        self._calls: Counter[tuple[str, str, str]] = Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def require_time(self) -> None:
        if self.seconds >= self._settings.seconds:
            raise Over("budget", f"The budget of {self._settings.seconds:g} seconds is spent.")

    def tokens_left(self) -> int:
        if self.tokens >= self._settings.tokens:
            raise Over("budget", f"The budget of {self._settings.tokens:,} tokens is spent.")
        return self._settings.tokens - self.tokens

    def count_action(self) -> None:
        if self.actions >= self._settings.actions:
            raise Over("budget", f"The budget of {self._settings.actions} actions is spent.")
        self.actions += 1

    def usable(self) -> None:
        self._unusable = 0

    def unusable(self, why: str) -> Told:
        self._unusable += 1
        if self._unusable >= MOST_UNUSABLE:
            raise Over("error", f"The model gave {MOST_UNUSABLE} unusable replies in a row. {why}")
        return Told(gate="unusable", text=f"{why} Keep your reasoning short.")

    def before_answer(self, answer: str, *, edited: bool) -> Told | None:
        """Each of the two speaks once in a turn."""
        last_words = answer.strip().rpartition("\n\n")[2] if edited else answer
        if _PLANS.search(last_words) and self._first("plan"):
            return Told(gate="plan", text=_ACT)
        if not edited and self._first("self-check"):
            return Told(gate="self-check", text=_SELF_CHECK)
        return None

    def after_call(self, call: Called, tree_hash: str) -> Told | None:
        """With the tree in the key, edits that undo each other are repeats too."""
        key = call.tool, json.dumps(call.arguments, sort_keys=True), tree_hash
        self._calls[key] += 1
        if self._calls[key] > REPEATS:
            raise Over("stuck", f"The model kept making the same call of {call.tool}, though it was told.")
        return (
            Told(gate="stuck", text=_STUCK) if self._calls[key] == REPEATS and self._first("stuck") else None
        )

    def forget_calls(self) -> None:
        """After a compaction, the model has to look again."""
        self._calls.clear()

    def _first(self, gate: Gate) -> bool:
        first = gate not in self._passed
        self._passed.add(gate)
        return first
