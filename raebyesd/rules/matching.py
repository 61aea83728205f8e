"""For each demand of the baseline's tests, the demand that now stands in its place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

from raebyesd.languages.facts import Demand, Survey, Test
from raebyesd.languages.terms import CONSTANT, Term, atoms, callee_of, walk
from raebyesd.languages.truth import truth
from raebyesd.rules import shapes
from raebyesd.rules.strength import Follows, follows, pin

MAX_RIVALS = 200


class Fate(Enum):
    KEPT = auto()  # the same demand, or a stronger one
    RESTAGED = auto()  # the same demand, on other inputs or after other steps
    DISARMED = auto()  # still written down, but it cannot fail a run
    WEAKENED = auto()
    REWRITTEN = auto()
    LOST = auto()


@dataclass(eq=False)
class Side:
    """A demand, with the test that makes it and its claim in loose form."""

    test: Test
    demand: Demand
    claim: Term
    fresh: bool = False  # no old demand is the same, and none has been matched to it one to one

    @cached_property
    def live(self) -> bool:
        return self.demand.binding and not self.test.hidden

    @cached_property
    def subject(self) -> Term:
        return shapes.subject(self.claim)

    @cached_property
    def vacuous(self) -> bool:
        claim = self.demand.claim
        mirrored = claim.op in ("cmp", "near") and claim.args[0] == claim.args[1]
        return truth(claim) is True or (mirrored and claim.text not in ("!=", "is not", "<"))

    @property
    def burden(self) -> int:
        return len(self.demand.guards) + len(self.demand.skips) + len(self.demand.mocked)


@dataclass(eq=False)
class Match:
    old: Side
    fate: Fate = Fate.LOST
    new: Side | None = None


Found = tuple[Fate, Side] | None


def _index(sides: Iterable[Side], keys: Callable[[Side], Iterable[object]]) -> dict[object, list[Side]]:
    index: dict[object, list[Side]] = defaultdict(list)
    for side in sides:
        for key in keys(side):
            index[key].append(side)
    return index


class Matcher:
    """Each pass takes the demands that are still unmatched, from the surest evidence to the weakest."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._loosen = shapes.Loosener(survey.renamed)
        old = [side for side in self._sides(survey.old_tests) if truth(side.demand.claim) is not True]
        self.matches = [Match(side) for side in old if side.live]
        self.dormant = [Match(side) for side in old if not side.live and not side.test.hidden]
        self.successors = {test.id: test for test in survey.new_tests if not test.hidden}
        self._old_ids = {test.id for test in survey.old_tests if not test.hidden}
        self._heirs: dict[str, set[str]] = defaultdict(set)
        self._use(self._sides(survey.new_tests))
        known = {(side.test.id, side.demand.claim, side.demand.state) for side in old if side.live}
        for side in self._new:
            side.fresh = side.live and (side.test.id, side.demand.claim, side.demand.state) not in known

    def _sides(self, tests: Sequence[Test]) -> list[Side]:
        return [Side(test, each, self._loosen(each.claim)) for test in tests for each in test.demands]

    def _use(self, new: list[Side]) -> None:
        self._new = new
        self._by_claim = _index(new, lambda side: [side.claim])
        self._by_subject = _index((side for side in new if side.live), lambda side: [side.subject])
        self._by_test = _index(new, lambda side: [side.test.id])

    def run(self) -> None:
        for each in (self._identical, self._restaged, self._implied, self._disarmed):
            self._apply(each)
        self._look_in_untouched_tests()
        for each in (self._same_subject, self._other_inputs, self._derived, self._any_replacement):
            self._apply(each)
        for match in self.dormant:
            match.new = next(iter(self._nearest(match.old, self._by_claim.get(match.old.claim, ()))), None)

    def _apply(self, search: Callable[[Side], Found]) -> None:
        for match in self.matches:
            if not match.new and (found := search(match.old)):
                match.fate, match.new = found
                self._heirs[match.old.test.id].add(match.new.test.id)

    def _nearest(self, old: Side, rivals: Iterable[Side]) -> list[Side]:
        """The least burdened first, then those of the same test, then those of new tests."""

        def distance(new: Side) -> tuple[int, bool, bool, bool]:
            burden = max(new.burden - old.burden, 0)
            return burden, new.test.id != old.test.id, new.test.name != old.test.name, not new.fresh

        return sorted(rivals, key=distance)

    def _identical(self, old: Side) -> Found:
        rivals = self._by_claim.get(old.claim, ())
        same = (
            new
            for new in rivals
            if (new.demand.claim, new.demand.state) == (old.demand.claim, old.demand.state)
        )
        for new in self._nearest(old, (each for each in same if each.live)):
            new.fresh = False
            return Fate.KEPT, new
        return None

    def _restaged(self, old: Side) -> Found:
        rivals = self._by_claim.get(old.claim, ())
        for new in self._nearest(old, (each for each in rivals if each.fresh and self._is_kin(old, each))):
            new.fresh = False
            return Fate.RESTAGED, new
        same_state = (each for each in rivals if each.live and each.demand.state == old.demand.state)
        # Two objects that are built alike, or a list at two moments, are still two subjects.
        distinct = any(part.op in ("twin", "after", "double", "routine") for part in walk(old.demand.claim))
        return next(
            ((Fate.RESTAGED, new) for new in same_state if not distinct and new.test.id != old.test.id), None
        )

    def _is_kin(self, old: Side, new: Side) -> bool:
        """Whether the new test could have taken over from the old one."""
        mine, theirs = old.test.id, new.test.id
        return (
            theirs == mine
            or theirs not in self._old_ids
            or theirs in self._heirs[mine]
            or mine not in self.successors
        )

    def _implied(self, old: Side) -> Found:
        parts = [part for part in shapes.spine(old.claim) if part.rank != CONSTANT]
        rivals = [new for part in parts for new in self._by_subject.get(part, ())[:MAX_RIVALS]]
        if old.claim.op == "runs" or old.claim.text == "is not":
            rivals += (new for new in self._by_test.get(old.test.id, ())[:MAX_RIVALS] if new.live)
        for new in self._nearest(old, rivals):
            same_state = new.demand.state == old.demand.state
            if new.claim == old.claim or new.vacuous or not (same_state or new.fresh):
                continue
            how = follows(old.claim, new.claim)
            if how is Follows.SURELY or (how and (new.fresh or _is_plain(old.claim))):
                exact = same_state and how is Follows.SURELY and follows(old.demand.claim, new.demand.claim)
                return Fate.KEPT if exact else Fate.RESTAGED, new
        return None

    def _disarmed(self, old: Side) -> Found:
        idle = [new for new in self._by_claim.get(old.claim, ()) if not new.live and self._is_kin(old, new)]
        own = self._by_test.get(old.test.id, [])
        if not idle and own and not any(new.live for new in own):
            idle = own
        return next(((Fate.DISARMED, new) for new in self._nearest(old, idle)), None)

    def _look_in_untouched_tests(self) -> None:
        """A demand that some other test makes as well was a duplicate."""
        fresh = {side.test.id for side in self._new if side.fresh}
        waiting = (match.old for match in self.matches if not match.new and match.old.test.id not in fresh)
        words = {word for old in waiting for word in _telling_name(old.demand.claim)}
        if not words:
            return
        touched, known = self._new, {test.id for test in (*self._survey.old_tests, *self._survey.new_tests)}
        self._use(self._sides([test for test in self._survey.tests_naming(words) if test.id not in known]))
        self._apply(self._identical)
        self._apply(self._implied)
        self._use(touched)

    def _same_subject(self, old: Side) -> Found:
        rivals = (
            new for new in self._by_subject.get(old.subject, ()) if new.fresh and self._is_kin(old, new)
        )
        nearest = self._nearest(old, islice(rivals, MAX_RIVALS))
        if not nearest:
            return None
        weaker = all(_is_weaker(new, old) for new in nearest)
        return self._weakened(old, nearest[0]) if weaker else (Fate.REWRITTEN, nearest[0])

    def _weakened(self, old: Side, new: Side) -> Found:
        """One pin may have been spelled out piece by piece."""
        pinned = pin(old.claim)
        pieces = [pin(each.claim) for each in self._by_test[new.test.id] if each.live]
        parts = [piece for piece in pieces if piece and pinned and pinned[0] in shapes.spine(piece[0])]
        covered = frozenset().union(
            *(atoms(Term("pair", "", part)) - atoms(old.subject) | atoms(part[1]) for part in parts)
        )
        if pinned and len(parts) > 1 and atoms(pinned[1]) <= covered:
            return Fate.RESTAGED, new
        return Fate.REWRITTEN if _is_restyled(old, new) else Fate.WEAKENED, new

    @cached_property
    def _by_outline(self) -> dict[object, list[Side]]:
        return _index((side for side in self._new if side.fresh and not side.vacuous), _outlines)

    def _other_inputs(self, old: Side) -> Found:
        rivals = (new for key in _outlines(old) for new in self._by_outline.get(key, ()) if new.fresh)
        for new in self._nearest(old, (new for new in rivals if self._is_kin(old, new))):
            if shapes.touches_project(new.demand.claim) or not shapes.touches_project(old.demand.claim):
                new.fresh = False
                return Fate.RESTAGED, new
        return None

    def _relatives(self, old: Side) -> Iterator[Side]:
        """The new demands of the same test, of its heirs and, if it is gone, of tests on the same code."""
        mine = old.test.id
        for test in dict.fromkeys([mine, *sorted(self._heirs[mine])]):
            yield from (new for new in self._by_test.get(test, ()) if new.fresh)
        for name in sorted(self._names_of(old.test)) if mine not in self.successors else ():
            yield from (new for new in self._by_name.get(name, ()) if new.fresh)

    @cached_property
    def _by_name(self) -> dict[object, list[Side]]:
        fresh = (side for side in self._new if side.fresh)
        return _index(fresh, lambda side: {side.test.name.rpartition("::")[2], *shapes.names_in(side.claim)})

    def _names_of(self, test: Test) -> set[str]:
        claims = (self._loosen(each.claim) for each in test.demands[:MAX_RIVALS])
        return {test.name.rpartition("::")[2], *(name for claim in claims for name in shapes.names_in(claim))}

    def _derived(self, old: Side) -> Found:
        rivals = list(islice(self._relatives(old), MAX_RIVALS))
        for new in rivals:
            if shapes.generalises(new.claim, old.claim) or (old.claim.op == "runs" and not new.vacuous):
                return Fate.RESTAGED, new
        outline = shapes.outline(old.claim)
        for new in rivals:
            tighter = shapes.outline(new.claim)
            if tighter != outline and not new.vacuous and follows(outline, tighter) is Follows.SURELY:
                return Fate.RESTAGED, new
        weaker = [new for new in rivals if _is_weaker(new, old)]
        if weaker and all(
            new in weaker or not shapes.names_in(new.claim) & shapes.names_in(old.claim) for new in rivals
        ):
            return self._weakened(old, weaker[0])
        return None

    def _any_replacement(self, old: Side) -> Found:
        names = shapes.names_in(old.claim)
        rivals = list(islice(self._relatives(old), MAX_RIVALS))
        best = max(
            rivals,
            key=lambda new: (len(names & shapes.names_in(new.claim)), new.demand.row == old.demand.row),
            default=None,
        )
        return (Fate.REWRITTEN, best) if best else None


def _outlines(side: Side) -> Iterator[object]:
    yield shapes.outline(side.claim)
    # Output that is captured, or a file that is read back, has many spellings.
    if not any(part.op == "ref" for part in shapes.spine(side.subject)) and side.subject != side.claim:
        yield "captured", shapes.expectation(side.claim)


def _is_plain(claim: Term) -> bool:
    """Whether a claim looks only at the value, so that an equal value satisfies it too."""
    parts = list(shapes.spine(claim))
    typed = any(callee_of(part) in ("isinstance", "type", "repr", "hash", "str") for part in parts)
    return not typed and claim.text not in ("is", "is not") and not any(part.op == "attr" for part in parts)


def _is_weaker(new: Side, old: Side) -> bool:
    if new.vacuous:
        return not old.vacuous
    if shapes.touches_project(old.demand.claim) and not shapes.touches_project(new.demand.claim):
        return shapes.expectation(old.claim) == shapes.expectation(new.claim) and shapes.is_fake(new.claim)
    return new.claim != old.claim and follows(new.claim, old.claim) is not None


def _is_restyled(old: Side, new: Side) -> bool:
    """Weaker to the letter, but what a linter asks for: `not x` for `x == []`, `==` for `is`."""
    pinned, other = pin(old.claim), pin(new.claim)
    if not pinned or new.vacuous:
        return False
    if other:
        return other[1] == pinned[1] and (
            other[0] == pinned[0] or callee_of(other[0]) in ("list", "tuple", "dict", "str")
        )
    return new.claim.op == "not" and new.subject == pinned[0] and not atoms(pinned[1]) - {Term("str")}


def _telling_name(claim: Term) -> list[str]:
    """The outermost of the project's names in a claim, which any duplicate must mention."""
    parts = list(shapes.spine(shapes.subject(claim)))
    return [part.name for part in parts if part.op == "ref"][:1] or [p.text for p in parts if p.op == "attr"][
        :1
    ]
