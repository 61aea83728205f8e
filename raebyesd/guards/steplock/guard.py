"""The step lock's place in the daemon. Its state is the turn's, under the keeper's lock."""

from __future__ import annotations

import os.path
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyes_adapters.model import Event, Reply
from raebyesd.checks import matching
from raebyesd.guards.steplock import wording
from raebyesd.guards.steplock.standing import Standing
from raebyesd.guards.steplock.table import Move
from raebyesd.guards.steplock.touches import touches
from raebyesd.guards.steplock.wording import Voice
from raebyesd.languages.suffixes import CODE
from raebyesd.ledger.journal import Entry
from raebyesd.rules.codes import ERR_SYNTAX
from raebyesd.rules.inspection import inspect
from raebyesd.rules.model import Suspicion
from raebyesd.runs import sparing
from raebyesd.runs.tally import Tally
from raebyesd.trees import Change, Tree
from raebyesd.turns import shell
from raebyesd.turns.edits import denial, foreseen, simulate
from raebyesd.turns.guard import Context, Guard
from raebyesd.turns.keeper import Keeper
from raebyesd.verdict import codes


def is_on(keeper: Keeper) -> bool:
    """Between turns it is the person who edits and runs."""
    return keeper.state.cortex and keeper.state.turn.open and not keeper.state.wip


def standing(keeper: Keeper, tree: Tree) -> Standing:
    """From the turn's start, which has the person's edits and other people's commits in it."""
    change, conf = Change(keeper.references().start, tree), keeper.standing_conf()
    paths = [
        path for path in change.paths if path.endswith(CODE) and not sparing.is_generated(path, tree, conf)
    ]
    return Standing(keeper.state.turn.round, touches(change, paths))


def overflows(keeper: Keeper, tree: Tree) -> list[Finding]:
    """What was written out of turn, and past the hooks."""
    if not is_on(keeper):
        return []
    now, voice = standing(keeper, tree), Voice(tree, keeper.standing_conf().checks)
    found = (wording.of_stray(voice, now, each) for each in now.strays.values())
    return [each for each in found if each.id not in keeper.state.approved]


def open_symbols(keeper: Keeper, tree: Tree, keys: Collection[str], *, tools: bool = False) -> Finding | None:
    """For a slice. Returns why it opens nothing."""
    if not is_on(keeper):
        return None
    with keeper.editing() as state:
        following = standing(keeper, tree).sliced(keys)
        state.turn.round = following or state.turn.round
    return None if following else wording.of_slice(Voice(tree, keeper.standing_conf().checks, tools))


def _syntax_error(change: Change) -> Suspicion | None:
    return next((each for each in inspect(change).suspicions if each.code == ERR_SYNTAX), None)


class StepLock(Guard):
    def __init__(self, context: Context) -> None:
        self._keeper = context.keeper
        self._watcher = context.watcher

    def refusal(self, event: Event) -> Reply | None:
        """Only what the edit itself brings about, so a step back is never refused."""
        keeper = self._keeper
        if event.kind != "edit" or not is_on(keeper):
            return None
        old, new = simulate(keeper.root, event.edits)
        _, tree, edited = foreseen(keeper, self._watcher.glance(), old, new)
        now, then = standing(keeper, tree), standing(keeper, edited)
        if not (strays := [each for key, each in then.strays.items() if key not in now.strays]):
            return None
        voice = Voice(tree, keeper.standing_conf().checks, event.proxied or not keeper.state.hooks_seen)
        # An open bracket or string swallows the definitions after it, which no slice would cure.
        broken = not _syntax_error(Change(edited, tree)) and _syntax_error(Change(tree, edited))
        finding = wording.of_syntax(broken) if broken else wording.of_edit(voice, now, then, strays[0])
        return denial([finding])

    def observe(self, event: Event) -> Reply | None:
        keeper = self._keeper
        if keeper.state.cortex and event.kind in ("start", "prompt"):
            verify = Voice(keeper.files.last.tree, keeper.standing_conf().checks).verify
            return Reply(tell_agent=wording.BRIEFING.format(verify=verify))
        if is_on(keeper) and event.kind == "done" and event.after == "shell" and self._verifies(event):
            self._ran(keeper.files.snapshot().tree, Move.RED)
        return None

    def _verifies(self, event: Event) -> bool:
        """A sandboxed shell cannot reach the daemon, so the line is all that shows its run."""
        root, checks = self._keeper.root, self._keeper.standing_conf().checks
        folders = {".", os.path.relpath(os.path.realpath(event.cwd or root), root)}
        for argv in shell.might_run(event.text):
            if shell.subcommand(argv) == "verify-turn" and "--run" in argv:
                return True
            with suppress(RaebyesError, OSError, ValueError):
                if any(matching.match(checks, argv, folder, root) for folder in folders):
                    return True
        return False

    def noted(self, entry: Entry) -> None:
        if entry.kind not in ("run", "verdict") or not is_on(self._keeper):
            return
        tree = self._keeper.files.last.tree
        if entry.kind == "run":
            self._ran(tree, Move.RED if entry.data["exit_code"] else Move.GREEN)
        elif entry.report and all(each.code != codes.ERR_UNVERIFIED_TURN for each in entry.report.findings):
            self._ran(tree, Move.RED)  # no run is due: there is no check, or these files have had theirs

    def _ran(self, tree: Tree, move: Move) -> None:
        with self._keeper.editing() as state:
            state.turn.round = standing(self._keeper, tree).ran(move)

    def findings(self, change: Change, tallies: Sequence[Tally], agent: str) -> list[Finding]:
        return overflows(self._keeper, change.after)

    def status(self) -> dict[str, Any]:
        return {"cortex": self._keeper.state.cortex}
