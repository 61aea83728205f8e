"""Each refusal, with the one next step."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from raebyes.wire import Finding
from raebyesd.checks.model import Check
from raebyesd.cortex import symbols
from raebyesd.cortex.outlines import outline
from raebyesd.cortex.symbols import Wish
from raebyesd.guards.steplock.standing import Standing
from raebyesd.guards.steplock.table import MOST_ADDED, Move, Phase
from raebyesd.guards.steplock.touches import Touch
from raebyesd.rules.model import Suspicion
from raebyesd.trees import Tree

ERR_SCOPE_OVERFLOW = "ERR_SCOPE_OVERFLOW"

BRIEFING = (
    "Work one step at a time. 1: run `raebyes slice FILE SYMBOL`. 2: edit only that symbol. 3: {verify}. "
    f"Then go round again. Imports, and {MOST_ADDED} new functions or tests a round, need no slice."
)


@dataclass(frozen=True)
class Voice:
    tree: Tree
    checks: Sequence[Check]
    # The agent may have our tools and no shell.
    tools: bool = False

    @property
    def verify(self) -> str:
        if self.tools:
            return "call the tool raebyes_verify_turn"
        if len(self.checks) == 1 and self.checks[0].folder == ".":
            return f"run `raebyes exec -- {self.checks[0].command}`"
        return "run `raebyes verify-turn --run`"

    def slice(self, touch: Touch) -> str:
        """Empty if it is not in the tree."""
        file = outline(touch.path, self.tree.read(touch.path) or b"\n")
        found = [each for each in file.definitions if each.name == touch.name and each.kind != "import"]
        if not found:
            return ""
        nearest = min(found, key=lambda each: max(each.first - touch.line, touch.line - each.last))
        wish = (
            symbols.wish_for(touch.path, file, nearest)
            if touch.name
            else Wish(touch.path, line=nearest.first)
        )
        if not self.tools:
            return f"run `{wish.command()}`"
        what = f"symbol {shlex.quote(wish.symbol)}" if wish.symbol else f"line {wish.line}"
        return f"call the tool raebyes_slice with path {shlex.quote(touch.path)} and {what}"


def _finding(message: str, step: str, touch: Touch | None = None) -> Finding:
    path, line = (touch.path, touch.line) if touch else ("", 0)
    remedy = f"Next step: {step}."
    return Finding(
        code=ERR_SCOPE_OVERFLOW, level="block", path=path, line=line, message=message, remedy=remedy
    )


def of_edit(voice: Voice, now: Standing, then: Standing, touch: Touch) -> Finding:
    """`then` is how things would stand after the edit."""
    if then.moves[touch.key] is Move.ADD_MORE:
        message = f"This makes more than {MOST_ADDED} new definitions since the last run."
        step = (
            voice.verify if Move.ADD in now.moves.values() else "send it again with only one new definition"
        )
        return _finding(message, step, touch)
    message = f"This {'changes' if touch.line else 'removes'} {touch.title}, which is not the sliced symbol."
    others = [key for key, each in then.pending.items() if now.pending.get(key) != each and key != touch.key]
    if not now.round.open.isdisjoint(others):
        step = f"send the edit again so that it leaves {touch.title} as it is"
    elif now.phase is Phase.PATCHED:
        step = voice.verify
    else:
        step = voice.slice(touch) or f"send the edit again so that it leaves {touch.title} as it is"
    return _finding(message, step, touch)


def of_syntax(fault: Suspicion) -> Finding:
    finding = _finding(f"This reaches past its symbol. {fault.message}", "send it again with that corrected")
    return replace(finding, path=fault.path, line=fault.line)


def of_slice(voice: Voice) -> Finding:
    return _finding("The last patch has not been verified, so no other symbol opens yet.", voice.verify)


def of_stray(voice: Voice, now: Standing, touch: Touch) -> Finding:
    step = voice.slice(touch) if touch.line else ""
    if not step:
        message = f"Without a slice, {touch.title} was removed."
        return replace(_finding(message, "put it back", touch), old=touch.old)
    if now.moves[touch.key] is Move.ADD_MORE:
        return _finding(
            f"More than {MOST_ADDED} definitions are new since the last run: {touch.title}.", step, touch
        )
    return _finding(f"Without a slice, {touch.title} was changed.", step, touch)
