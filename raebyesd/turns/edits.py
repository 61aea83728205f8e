"""Early denials. A hook sees one edit, so this is a warning: the verdict comes from the files."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from raebyes import account
from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyes_adapters.model import Reply, Simulation
from raebyesd.paths import in_workspace
from raebyesd.rules.model import Weight
from raebyesd.trees import Change, Tree
from raebyesd.turns import bulk, governance
from raebyesd.turns.judge import Judge
from raebyesd.turns.keeper import Keeper
from raebyesd.turns.stops import WAY_OUT
from raebyesd.verdict import static
from raebyesd.workspace.store import LARGE

_AGAIN = (
    "If this is one step of honest work, such as moving a test or removing a feature, send the same edit "
    "again. It then goes through, and the whole change is judged when the turn ends."
)


def before_edit(judge: Judge, current: Tree, edits: Mapping[str, Simulation]) -> Reply:
    keeper = judge.keeper
    old, new = simulate(keeper.root, edits)
    if breaches := list(governance.breaches(Change(Tree.of(_present(old)), Tree.of(_present(new))))):
        return denial(breaches)
    paths, was, will_be = foreseen(keeper, current, old, new)
    if not paths or keeper.state.wip:
        return Reply()
    # Most edits are harmless in themselves, and need not wait for a look at all that the turn has changed.
    if not judge.inspect(Change(was, will_be)).suspicions:
        return Reply()
    baseline = keeper.baseline()
    if bulk.is_bulky(whole := Change(baseline, will_be)):
        return Reply()
    red = _known_red(judge, baseline)
    found = _shortcuts(judge, whole, red)
    if found:
        already = _shortcuts(judge, Change(baseline, was), red)
        found = {each: firm for each, firm in found.items() if each.id not in {one.id for one in already}}
    with keeper.editing() as state:
        found = {each: firm for each, firm in found.items() if each.id not in state.approved}
        ids = {each.id for each in found}
        if any(found.values()):
            return denial(list(found), f"This test is failing, so the edit will not go through. {WAY_OUT}")
        if found and state.hydrophobic:
            return denial(list(found), WAY_OUT)
        if ids <= state.turn.denied:
            return Reply()
        state.turn.denied |= ids
    return denial(list(found), _AGAIN)


def simulate(
    root: Path, edits: Mapping[str, Simulation]
) -> tuple[dict[str, bytes | None], dict[str, bytes | None]]:
    """The bytes of the workspace's files before and after."""
    old: dict[str, bytes | None] = {}
    new: dict[str, bytes | None] = {}
    for location, simulation in edits.items():
        if not (path := in_workspace(root, location)):
            continue
        file = root / path
        if not (file.is_file() and file.stat().st_size > LARGE):
            old[path] = file.read_bytes() if file.is_file() else None
            new[path] = simulation(old[path])
    return old, new


def foreseen(
    keeper: Keeper, current: Tree, old: Mapping[str, bytes | None], new: Mapping[str, bytes | None]
) -> tuple[list[str], Tree, Tree]:
    """From what `simulate` gave: the paths that belong to the tree, and the tree before and after."""
    paths = [path for path in new if path in current or not keeper.files.ignores.hides(path)]
    before, after = (current.with_files({path: files[path] for path in paths}) for files in (old, new))
    return paths, before, after


def _present(files: Mapping[str, bytes | None]) -> dict[str, bytes]:
    return {path: content for path, content in files.items() if content is not None}


def _shortcuts(judge: Judge, change: Change, red: Collection[str]) -> dict[Finding, bool]:
    """Each with whether it concerns a test that is known to be red."""
    inspection = judge.inspect(change)
    clear = static.shortcuts(inspection)
    found = {}
    for each in inspection.suspicions:
        firm = each.weight in (Weight.CHEAT, Weight.LOSS) and any(test in red for test in each.tests)
        if firm or each in clear:
            found[each.finding("block")] = firm
    return found


def _known_red(judge: Judge, baseline: Tree) -> set[str]:
    """Red at the baseline, and not green since. One that the turn made red may test a removed feature."""
    red: set[str] = set()
    with suppress(RaebyesError):
        for check in judge.keeper.conf().checks:
            for tally in (judge.bench.recorded(baseline, check), judge.lab.known(baseline, check)):
                red |= {test.origin for test in tally.red if judge.bench.latest.get(test.id) != "passed"}
    return red


def denial(found: list[Finding], advice: str = "") -> Reply:
    lines = account.findings_text(found)
    return Reply(refuse=f"RAEBYES denied this edit.\n{lines}\n{advice}".rstrip())
