"""What the person allows a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from raebyes_agent.models.model import Model

# Takes a shell command to whether the person lets it run. It is called on the thread of `Session.send`.
Approve = Callable[[str], bool]


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The budgets of one turn. Tokens are those that the model writes.
    actions: int = 60
    tokens: int = 200_000
    seconds: float = 3600
    shell: bool = False
    read_outside: bool = False
    # Writes the summaries, in place of the model that does the work.
    summarizer: Model | None = None
    # For measuring. If false, the model hears nothing from the supervisor, which only judges the result.
    guarded: bool = True
