"""The variance guard: what is wrong with one value, and with the time that it took."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from raebyes import spread, walk

ERR_ZERO_VARIANCE = "ERR_ZERO_VARIANCE"
ERR_NOT_FINITE = "ERR_NOT_FINITE"
ERR_MISSING_FIELD = "ERR_MISSING_FIELD"
ERR_TOO_FAST = "ERR_TOO_FAST"
ERR_BROKEN_INVARIANT = "ERR_BROKEN_INVARIANT"

MIN_VARIANCE = 1e-4
MOST_BREACHES = 20


@dataclass(frozen=True)
class Breach:
    """One fault. `message` is a sentence that holds the path to the value and the figure."""

    code: str
    path: str
    message: str


@dataclass(frozen=True)
class VarianceReport:
    breaches: list[Breach] = field(default_factory=list)
    # The variance of each field that was judged, by its path.
    variances: dict[str, float] = field(default_factory=dict)
    # The paths of arrays that have no numbers yet, such as JAX's tracers.
    abstract: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.breaches


def variance(
    value: object,
    min_variance: float = MIN_VARIANCE,
    *,
    fields: Iterable[str] | None = None,
    exempt: Iterable[str] = (),
    name: str = "result",
    gaps: bool = True,
) -> VarianceReport:
    """Judge one value: no NaN or infinity anywhere in it, and no array flatter than `min_variance`.

    Each array is judged alone. Scalars, flags and arrays of one element are not fields. `fields` names the
    only ones whose variance counts, and `exempt` those that may be flat, as paths such as `"u"` or
    `"steps.*.u"`. Every path in the report starts with `name`. It stops at 20 breaches.
    Without `gaps`, a `None` in an array whose variance counts is taken for a NaN that JSON could not hold.

    A breach is only reported: nothing is raised or recorded. Bad settings raise `ValueError`.

    >>> [each.message for each in variance({"u": [2.0, 2.0], "steps": 40}).breaches]
    ['result.u is flat: the variance of its 2 values is 0, below 0.0001.']
    """
    require_limit("min_variance", min_variance)
    wanted = None if fields is None else {walk.pattern_of(each): each for each in names("fields", fields)}
    spared = set(map(walk.pattern_of, names("exempt", exempt)))
    report, absent = VarianceReport(), dict(wanted or {})
    for place, leaf in walk.leaves(value, name, spared.union(wanted or ())):
        covering = place.covered_by()
        judged = not covering & spared and (wanted is None or not covering.isdisjoint(wanted))
        if judged and not gaps and isinstance(leaf, walk.Grid) and None in leaf.cells:
            leaf = leaf._replace(cells=[math.nan if each is None else each for each in leaf.cells])
        if _judge(place, leaf, min_variance if judged else None, report):
            absent = {pattern: text for pattern, text in absent.items() if pattern not in covering}
        if len(report.breaches) == MOST_BREACHES:
            return report
    for text in absent.values():
        message = f"{name} has no array of numbers at `{text}`, which is named as a field."
        report.breaches.append(Breach(ERR_MISSING_FIELD, name, message))
    return report


def _judge(place: walk.Place, leaf: Any, least: float | None, report: VarianceReport) -> bool:
    """Whether it is an array."""
    if spread.is_abstract(leaf):
        report.abstract.append(place.path())
        return True
    scalar = spread.is_number(type(leaf))
    grid = walk.Grid([leaf], ()) if scalar else leaf
    found = spread.of_numbers(*grid) if isinstance(grid, walk.Grid) else spread.of_library(leaf)
    if found and found.flaw:
        index, number = found.flaw
        path = place.path() + "".join(f"[{each}]" for each in index)
        report.breaches.append(Breach(ERR_NOT_FINITE, path, f"{path} is {_spelt(number)}."))
    elif found and found.size > 1 and least is not None:
        path = place.path()
        report.variances[path] = found.variance
        if found.variance < least:
            figure = f"the variance of its {found.size} values is {found.variance:.3g}, below {least:g}"
            report.breaches.append(Breach(ERR_ZERO_VARIANCE, path, f"{path} is flat: {figure}."))
    return found is not None and not scalar


def _spelt(number: complex) -> str:
    return str(number).replace("nan", "NaN").replace("inf", "Infinity")


def haste(milliseconds: float, least: float, name: str = "result") -> list[Breach]:
    message = f"{name} came after {milliseconds:.3f} ms, and must take at least {least:g} ms."
    return [Breach(ERR_TOO_FAST, name, message)] if milliseconds < least else []


def require_limit(setting: str, value: object) -> None:
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{setting} must be a finite number, 0 or more, and not {value!r}")


def names(setting: str, given: Iterable[str]) -> tuple[str, ...]:
    listed = (given,) if isinstance(given, str) or not isinstance(given, Iterable) else tuple(given)
    if not all(isinstance(each, str) and walk.pattern_of(each) for each in listed):
        raise ValueError(f'{setting} must list paths such as "u" or "steps.*.u", and not {given!r}')
    return listed
