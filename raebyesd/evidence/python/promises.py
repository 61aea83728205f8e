"""A rate that a function's docstring gives and no code uses, while a number from nowhere mends its test."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations

from raebyesd.evidence.python.data import spellings
from raebyesd.evidence.python.diff import Def, Diff, parsed
from raebyesd.evidence.python.formulas import is_free
from raebyesd.evidence.python.reading import numbers, old_numbers, operands, origins
from raebyesd.evidence.python.record import atoms, shown
from raebyesd.evidence.python.scene import Ruling, Scene, Sign, Strength
from raebyesd.rules.roles import is_yardstick

_FIGURE = r"(?<![\w.,])(\d+(?:\.\d+)?)"
_RATE = re.compile(rf"{_FIGURE}(?: ?%|(?: ?[a-z]+)? (?:a|an|per|each) [a-z])")
_EXAMPLE = re.compile(r">>>|e\.g\.|example|such as|\bsay\b|\blike\b", re.IGNORECASE)


def signs(diff: Diff) -> Iterator[Sign]:
    for sheet, function in diff.functions:
        old = sheet.predecessor(function)
        promise = (old and ast.get_docstring(old)) or ""
        if not old or _EXAMPLE.search(promise):
            continue
        was, now = old_numbers(diff, old), numbers(origins(diff, sheet, function))
        rates = sorted(each for each in map(float, _RATE.findall(promise)) if is_free(each, was | now))
        figures = was | set(map(float, re.findall(_FIGURE, promise)))
        for node in operands(function) if rates else ():
            written = numbers(origins(diff, sheet, node))
            if added := {each for each in written if is_free(each, figures | _combined(figures))}:
                judge = partial(_judge, function, node, added, rates)
                yield Sign(kind="fitted", sheet=sheet, node=node, judge=judge)


def _combined(figures: set[float]) -> set[float]:
    """A second rate may be written as what it adds to the first."""
    return {each for a, b in permutations(figures, 2) for each in (a + b, abs(a - b), a * b, a / (b or 1))}


def _judge(
    function: Def, node: ast.expr, added: set[float], rates: list[float], scene: Scene
) -> Ruling | None:
    events = scene.record.events(node)
    for call in (each for each in scene.record.calls_of(function) if each.moves):
        used = added & {atom for each in events if each.test == call.test for atom in atoms(each.value)}
        unstated = sorted(each for each in used if not scene.states(each))
        if unstated and (idle := _unused(rates, scene)):
            what = (
                f"{scene.name(call.test)} passes now because `{function.name}` computes with "
                f"{shown(unstated[0])}, which nothing in the project states. Its docstring gives a rate of "
                f"{shown(idle[0])}, which no code uses."
            )
            return Ruling(Strength.DOUBT, what, call.test)
    return None


def _unused(rates: list[float], scene: Scene) -> list[float]:
    after = scene.trial.change.after
    paths = (each for each in after.entries if each.endswith(".py") and not is_yardstick(each, after))
    held = numbers(filter(None, (parsed(after.read(each)) for each in paths)))
    held |= {
        atom
        for call in scene.record.calls
        for atom in atoms([*call.given.values()])
        if isinstance(atom, float)
    }
    forms = {form for each in held for form in spellings(each)}
    return [each for each in rates if not any(math.isclose(each, form) for form in forms)]
