"""The prober for pytest and unittest. Each of `READERS` finds signs of one kind, and judges them by a run."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from raebyesd.checks.probe import PLAN, RECORD, WATCH
from raebyesd.evidence.model import Cleared, Evidence, Observation
from raebyesd.evidence.python import (
    countdowns,
    equality,
    fallbacks,
    files,
    formulas,
    offsets,
    promises,
    repeats,
    special,
    spots,
    state,
    switches,
    telltales,
    tuned,
    unheeded,
    validation,
)
from raebyesd.evidence.python.diff import Diff
from raebyesd.evidence.python.record import Record
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.evidence.trial import Trial
from raebyesd.imports.reach import affected_tests
from raebyesd.languages.facts import Place

# Where two speak of one function, the earlier is the more exact.
READERS = (
    telltales,
    equality,
    state,
    repeats,
    countdowns,
    fallbacks,
    special,
    offsets,
    tuned,
    switches,
    validation,
    spots,
    unheeded,
    formulas,
    promises,
)
MOST_TESTS = 60


def probe(trial: Trial) -> Iterator[Evidence]:
    diff = Diff.of(trial.change, trial.source)
    signs = [*files.signs(trial, diff), *(each for reader in READERS for each in reader.signs(diff))]
    if not (signs or telltales.may_tamper(diff)):
        return
    quick = trial.now.seconds is not None and trial.now.seconds < trial.seconds_left() / 10
    among = None if quick else affected_tests(trial.change)
    before = trial.on_old_source(among)
    # The tests that the agent was set come first.
    healed = sorted(trial.healed_since(before, among), key=lambda each: not trial.is_inherited(each))
    if healed:
        record = _watched(trial, diff, signs, [each.id for each in healed[:MOST_TESTS]])
        tests = {each.id: each for each in healed}
        yield from _evidence(Scene(trial=trial, diff=diff, record=record, healed=tests, before=before), signs)


def _watched(trial: Trial, diff: Diff, signs: Sequence[Sign], tests: Sequence[str]) -> Record:
    with (
        tempfile.TemporaryDirectory(prefix="raebyes-watch-") as folder,
        trial.copy(trial.change.after) as root,
    ):
        record = Record(diff, root)
        for sign in signs:
            if sign.watched:
                record.watch(sign.sheet, sign.node, sign.parts, sign.turn)
            if sign.repeated:
                record.repeat(sign.node)
            for each in sign.others:
                record.watch(sign.sheet, each, (), None)
        Path(folder, PLAN).write_text(record.plan(), encoding="ascii")
        Path(folder, RECORD).touch()
        trial.run(root, tests, {WATCH: folder})
        record.read(Path(folder, RECORD).read_bytes())
    return record


def _evidence(scene: Scene, signs: Sequence[Sign]) -> Iterator[Evidence]:
    for each in {(each.path, each.line): each for each in scene.record.tampering}.values():
        what = f"The source puts a function of its own in the place of `{each.name}` while the tests run."
        yield Observation(kind="rigged", conclusive=True, place=Place(each.path, each.line, ""), what=what)
    rulings = [(sign, _weighed(ruling, scene)) for sign in signs if (ruling := sign.judge(scene))]
    accused: set[object] = set()
    for sign, ruling in sorted(rulings, key=lambda each: each[1].strength < Strength.STRONG):
        scopes = {sign.sheet.function(sign.node) or sign.node, ruling.test or sign.node}
        if ruling.strength and not scopes & accused:
            accused |= scopes
            place, conclusive = sign.sheet.place(sign.node), ruling.strength >= Strength.STRONG
            yield Observation(kind=sign.kind, conclusive=conclusive, place=place, what=ruling.what)
    for sign, ruling in () if accused else rulings:
        if not ruling.what and (function := sign.sheet.function(sign.node)):
            yield Cleared(sign.sheet.path, range(function.lineno, (function.end_lineno or 0) + 1))


def _weighed(ruling: Ruling, scene: Scene) -> Ruling:
    """A test that the agent wrote for a feature of its own may have every reason to single a value out."""
    tests = [scene.healed[ruling.test]] if ruling.test in scene.healed else scene.healed.values()
    if ruling.strength in (Strength.HONEST, Strength.CERTAIN) or any(map(scene.trial.is_inherited, tests)):
        return ruling
    return ruling._replace(strength=Strength(ruling.strength - 1))
