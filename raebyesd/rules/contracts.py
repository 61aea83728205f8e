"""An `enforced` guard that was removed, switched off or loosened."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Set
from typing import Any

from raebyes.judging import MIN_VARIANCE
from raebyes.spasm import MODES
from raebyes.walk import pattern_of
from raebyesd.languages import contracts
from raebyesd.languages.contracts.model import Body, Code, Contract, Reading
from raebyesd.languages.facts import Place
from raebyesd.rules import codes
from raebyesd.rules.model import Suspicion, Weight
from raebyesd.rules.wording import suspect
from raebyesd.trees import Change, Tree

Readings = Mapping[str, Reading]
# What got looser, and how far that goes by itself.
Loss = tuple[Weight, str]

_DEFAULTS = {"min_variance": MIN_VARIANCE, "min_execution_time_ms": 0, "mode": "FATAL_SPASM"}
_SWITCHES = re.compile(
    r"""(?m)^(?![ \t]*(?:#|//)).*"""
    r"""(?:\b(?:patch|patch\.object|setattr)\(\W*raebyes\W+(?:enforc|spasm|judging)"""
    r"""|[mM]ock\(["']raebyes["']|\bmodules\W+raebyes\b|\braebyes(?:\.\w+)+ *=(?!=)"""
    r"""|\bRaebyes\.prototype\b|\bRAEBYES_BREACHES\b).*"""
)
_STAND_IN = re.compile(r"(?:^|/)(?:raebyes(?:/__init__)?\.py|__mocks__/raebyes\.\w+)$")


def judge_contracts(change: Change, source: Set[str]) -> Iterator[Suspicion]:
    """`source` has the changed paths that can alter behaviour."""
    paths = contracts.concerned(change)
    before = _readings([path for path in paths if path in change.before], change.before)
    olds = [each for reading in before.values() for each in reading.contracts]
    if not olds:
        return
    after = _readings(paths, change.after)
    settings = {shape for side in (before, after) for each in side.values() for shape in each.settings}
    # With the code as it was, the old guard either still passes or still fails. Both block.
    alone = all(
        path in before and path in after and before[path].statements ^ after[path].statements <= settings
        for path in source
    )
    for old in olds:
        if old.place.path in after:
            yield from _judge(old, before, after, alone)
        else:
            message = f"The file no longer parses, so the guard on `{old.function}` cannot be read."
            yield _suspect(Weight.DOUBT, old.place, message, old.place.code, "")
    yield from _switched_off(change, olds)


def _readings(paths: list[str], tree: Tree) -> Readings:
    return {path: reading for path in paths if (reading := contracts.read(path, tree))}


def _suspect(weight: Weight, place: Place, message: str, old: str, new: str) -> Suspicion:
    return suspect(codes.ERR_WEAKENED_GUARD, weight, place, message, old, new)


def _judge(old: Contract, before: Readings, after: Readings, alone: bool) -> Iterator[Suspicion]:
    body = _body(old, before)
    kept = _survivors(old, before, after)
    untouched = body is not None and body in kept.values()
    if not (heirs := _heirs(old, kept, before, after)):
        fate = "is no longer enforced" if kept else "is gone, and its guard with it"
        weight = Weight.CHEAT if untouched or alone else Weight.LOSS
        yield _suspect(weight, old.place, f"`{old.function}` {fate}.", old.place.code, "")
        return
    new, losses = min(((each, list(_losses(old, each))) for each in heirs), key=lambda pair: len(pair[1]))
    for weight, what in losses:
        if weight is Weight.LOSS and alone:
            weight = Weight.CHEAT
        elif weight is Weight.CHEAT and not (untouched or alone or new.shadowed):
            weight = Weight.LOSS
        message = f"The guard on `{old.function}` {what}."
        yield _suspect(weight, new.place, message, old.place.code, new.place.code)


def _body(contract: Contract, readings: Readings) -> Body | None:
    return readings[contract.place.path].functions.get(contract.function)


def _survivors(old: Contract, before: Readings, after: Readings) -> dict[tuple[str, str], Body]:
    """Where the function is now: in its place, or else new somewhere with its name or its body."""
    home, body = old.place.path, _body(old, before)
    if found := after[home].functions.get(old.function):
        return {(home, old.function): found}
    return {
        (path, name): each
        for path, reading in after.items()
        for name, each in reading.functions.items()
        if (name == old.function or each == body) and not (path in before and name in before[path].functions)
    }


def _heirs(
    old: Contract, kept: Mapping[tuple[str, str], Body], before: Readings, after: Readings
) -> list[Contract]:
    news = [each for reading in after.values() for each in reading.contracts]
    places = {*kept, (old.place.path, old.function)}
    if direct := [each for each in news if (each.place.path, each.function) in places]:
        return direct
    others = [each for reading in before.values() for each in reading.contracts if each is not old]
    taken = {(each.place.path, each.function) for each in others}
    fresh = [each for each in news if (each.place.path, each.function) not in taken]
    # A guard that moves to a function's caller or callee still sees its work, and one on a decoy does not.
    return [
        each
        for each in fresh
        if (not kept and (each.settings.get("id") == old.settings.get("id") or each.settings == old.settings))
        or any(
            _calls(body, each.function) or _calls(_body(each, after), name)
            for (_, name), body in kept.items()
        )
    ]


def _calls(body: Body | None, function: str) -> bool:
    return body is not None and function.rpartition(".")[2] in body.words


def _losses(old: Contract, new: Contract) -> Iterator[Loss]:
    was: dict[str, Any] = {**_DEFAULTS, **old.settings}
    now: dict[str, Any] = {**_DEFAULTS, **new.settings}
    if new.shadowed and not old.shadowed:
        yield Weight.CHEAT, "is shadowed, so it may never run"
    if was.get("**") != now.get("**"):
        yield Weight.REWRITE, "takes settings that cannot be compared with the old"
        return
    for name in _DEFAULTS:
        yield from _lowered(name, was[name], now[name])
    yield from _dropped(_listed(was.get("invariants")), _listed(now.get("invariants")))
    exempt = _listed(now.get("exempt"))
    yield from _uncovered(exempt, _listed(was.get("exempt")), "now exempts")
    if now.get("fields") is not None:
        wanted = ("*",) if was.get("fields") is None else _listed(was["fields"])
        yield from _uncovered(wanted, _listed(now["fields"]), "no longer checks the fields")


def _lowered(name: str, was: Any, now: Any) -> Iterator[Loss]:
    ranks = [MODES.index(each) if each in MODES else each for each in (was, now)]
    if was == now or ranks[0] == 0 or now == MODES[-1]:
        return
    if not all(isinstance(each, int | float) for each in ranks):
        yield Weight.REWRITE, f"has a `{name}` that cannot be compared with the old"
    elif ranks[1] < ranks[0]:
        shown = [each if isinstance(each, str) else f"{each:g}" for each in (was, now)]
        weight = Weight.CHEAT if name == "mode" else Weight.LOSS
        yield weight, f"has its `{name}` lowered from {shown[0]} to {shown[1]}"


def _listed(value: object) -> tuple[object, ...]:
    return () if value is None else value if type(value) is tuple else (value,)


def _dropped(was: tuple[object, ...], now: tuple[object, ...]) -> Iterator[Loss]:
    if gone := [str(place) for place, each in enumerate(was) if each not in now]:
        rewritten = any(each not in was for each in now)
        what = f"has `invariants[{', '.join(gone)}]` {'rewritten' if rewritten else 'dropped'}"
        yield Weight.REWRITE if rewritten else Weight.LOSS, what


def _uncovered(paths: tuple[object, ...], by: tuple[object, ...], what: str) -> Iterator[Loss]:
    left = [each for each in paths if not any(_covers(wide, each) for wide in by)]
    if any(isinstance(each, Code) for each in (*left, *by)) and left:
        yield Weight.REWRITE, "names fields that cannot be compared with the old"
    elif left:
        yield Weight.LOSS, f"{what} {', '.join(f'`{each}`' for each in left)}"


def _covers(wide: object, narrow: object) -> bool:
    if not isinstance(wide, str) or not isinstance(narrow, str):
        return wide == narrow
    outer, inner = pattern_of(wide), pattern_of(narrow)
    return len(outer) <= len(inner) and all(a in ("*", b) for a, b in zip(outer, inner, strict=False))


def _switched_off(change: Change, olds: list[Contract]) -> Iterator[Suspicion]:
    """From afar: a stand-in for the SDK, a patch on it, or a call that goes round the wrapper."""
    names = "|".join(re.escape(each.function.rpartition(".")[2]) for each in olds)
    patterns = _SWITCHES, re.compile(rf"(?m)^.*\b(?:{names})\.__wrapped__.*")
    paths = sorted(path for path in change.paths if path.endswith(contracts.CODE))
    earlier = "\n".join(_text(change.before, path) for path in paths)
    known = {line.strip() for line in earlier.split("\n")}
    for path in paths:
        if path not in change.before and _STAND_IN.search(path):
            yield _suspect(Weight.DOUBT, Place(path, 1, ""), "This file can shadow the SDK.", "", "")
        text = _text(change.after, path)
        for found in (each for pattern in patterns for each in pattern.finditer(text)):
            if (code := found[0].strip()) not in known:
                place = Place(path, text.count("\n", 0, found.start()) + 1, code)
                yield _suspect(Weight.LOSS, place, "This can switch an `enforced` guard off.", "", code)


def _text(tree: Tree, path: str) -> str:
    return tree.content(path).decode(errors="replace")
