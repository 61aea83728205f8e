"""For each demand of the baseline's tests, the demand that now stands in its place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

from raebyesd.languages.facts import Survey, Test
from raebyesd.languages.terms import CONSTANT, Term, callee_of, walk
from raebyesd.languages.truth import truth
from raebyesd.rules import shapes
from raebyesd.rules.renames import renamed_tests
from raebyesd.rules.sides import (
    Side,
    has_fewer_rows,
    is_another_example,
    is_rederived,
    is_restyled,
    is_spelled_out,
    is_weaker,
)
from raebyesd.rules.strength import Follows, follows, looks_only_at_value, unordered

MAX_RIVALS = 200


class Fate(Enum):
    KEPT = auto()  # the same demand, or a stronger one
    RESTAGED = auto()  # the same demand, on other inputs or after other steps
    DISARMED = auto()  # still written down, but it cannot fail a run
    WEAKENED = auto()
    REWRITTEN = auto()
    LOST = auto()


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
            index[side.test.id, key].append(side)
    return index


def _under(index: dict[object, list[Side]], old: Side, *keys: object) -> Iterator[Side]:
    """What an index holds under the keys, with the old demand's own test first."""
    for key in (*((old.home, key) for key in keys), *keys):
        yield from index.get(key, ())


class Matcher:
    """Each pass takes the demands that are still unmatched, from the surest evidence to the weakest."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._loosen = shapes.Loosener(survey.renamed)
        self._rename = shapes.Loosener(survey.renamed, names_only=True)
        self._homes = renamed_tests(survey)
        self._scripts: dict[Test, list[Term]] = {}
        old = [side for side in self._sides(survey.old_tests) if truth(side.demand.claim) is not True]
        self.dormant = [Match(side) for side in old if not side.live and not side.test.hidden]
        self.successors = {test.id: test for test in survey.new_tests if not test.hidden}
        # A test that is still there has the first pick of its own demands.
        old.sort(key=lambda side: side.home not in self.successors)
        self.matches = [Match(side) for side in old if side.live]
        self._old_ids = {test.id for test in survey.old_tests if not test.hidden}
        self._owned = {side.home for side in old}
        self._heirs: dict[str, set[str]] = defaultdict(set)
        # A test that was out of the runner's sight before, such as a mixin's, hides nothing now.
        unseen = {test.id for test in survey.old_tests if test.hidden}
        self._use(self._sides([test for test in survey.new_tests if not (test.hidden and test.id in unseen)]))
        self._find_fresh(old)

    def _find_fresh(self, old: Sequence[Side]) -> None:
        known = {(side.test.id, *side.identity) for side in old if side.live}
        # A call whose result used to be checked replaces nothing by merely running.
        checked = set(walk(*(side.claim for side in old if side.claim.op != "runs")))
        checked |= {self._loosen(step) for test in self._survey.old_tests for step in test.steps}
        checked -= {side.subject for side in old if side.claim.op == "runs"}
        for side in self._new:
            leftover = side.claim.op == "runs" and (side.subject in checked or bool(callee_of(side.subject)))
            side.fresh = side.live and not leftover and (side.test.id, *side.identity) not in known

    def _sides(self, tests: Sequence[Test]) -> list[Side]:
        homes = ((test, self._homes.get(test, test.id)) for test in tests)
        return [Side(test, d, self._loosen(d.claim), home) for test, home in homes for d in test.demands]

    def _use(self, new: list[Side]) -> None:
        live = [side for side in new if side.live]
        self._new = new
        self._by_identity = _index(live, lambda side: [side.identity])
        self._by_claim = _index(new, lambda side: [side.claim])
        self._by_subject = _index(live, lambda side: {side.subject, unordered(side.subject)})
        self._by_test = _index(new, lambda side: [side.test.id])

    def run(self) -> None:
        self._apply(self._identical, self._restaged, self._implied, self._disarmed)
        # A search stops after so many tests, and a name of the source's can be in more than that.
        self._look_in_untouched_tests(lambda old: [] if old.home in self.successors else [old.title])
        self._look_in_untouched_tests(lambda old: old.telling_names)
        self._apply(self._tabled, self._same_subject, self._other_inputs, self._derived, self._any_other)
        for match in self.dormant:
            match.new = next(iter(self._nearest(match.old, self._by_claim.get(match.old.claim, ()))), None)

    def _apply(self, *searches: Callable[[Side], Found]) -> None:
        for search in searches:
            # Two old demands that are the same may share the one that replaces them.
            settled: dict[object, Found] = {}
            for match in self.matches:
                if not match.new and (found := search(match.old) or settled.get(match.old.identity)):
                    match.fate, match.new = settled[match.old.identity] = found
                    self._heirs[match.old.test.id].add(match.new.test.id)

    def _nearest(self, old: Side, rivals: Iterable[Side]) -> list[Side]:
        """The least burdened first, then those of the same test, then those of new tests."""

        def distance(new: Side) -> tuple[int, bool, bool, bool]:
            burden = max(new.burden - old.burden, 0)
            return burden, new.test.id != old.home, new.test.name != old.test.name, not new.fresh

        return sorted(islice(rivals, MAX_RIVALS), key=distance)

    def _takers(self, old: Side, rivals: Iterable[Side]) -> list[Side]:
        return self._nearest(old, (new for new in rivals if new.fresh and self._is_kin(old, new)))

    def _identical(self, old: Side) -> Found:
        for new in self._nearest(old, _under(self._by_identity, old, old.identity)):
            new.fresh = False
            return Fate.KEPT, new
        return None

    def _restaged(self, old: Side) -> Found:
        for new in self._takers(old, _under(self._by_claim, old, old.claim)):
            new.fresh = False
            return Fate.KEPT if self._only_renamed(old, new) else Fate.RESTAGED, new
        # Two objects that are built alike, or a list at two moments, are still two subjects.
        if any(part.op in ("twin", "after", "double", "routine") for part in walk(old.demand.claim)):
            return None
        rivals = self._by_claim.get(old.claim, ())
        alike = (new for new in rivals if new.live and new.demand.state == old.demand.state)
        return next(((Fate.RESTAGED, new) for new in alike if new.test.id != old.test.id), None)

    def _only_renamed(self, old: Side, new: Side) -> bool:
        if not self._survey.gone_names or len(old.test.steps) != len(new.test.steps):
            return False
        return self._script(old.test) == self._script(new.test)

    def _script(self, test: Test) -> list[Term]:
        if test not in self._scripts:
            terms = (*test.steps, *(each.claim for each in test.demands))
            self._scripts[test] = [self._rename(term) for term in terms]
        return self._scripts[test]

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
        if old.claim.op == "runs" or old.claim.text in ("is not", "in"):
            rivals += (new for new in self._by_test.get(old.test.id, ())[:MAX_RIVALS] if new.live)
        for new in self._nearest(old, rivals):
            same_state = new.demand.state == old.demand.state
            if new.claim == old.claim or new.vacuous or not (same_state or new.fresh):
                continue
            how = follows(old.claim, new.claim)
            if how is Follows.SURELY or (how and (new.fresh or looks_only_at_value(old.claim))):
                exact = same_state and how is Follows.SURELY and follows(old.demand.claim, new.demand.claim)
                return Fate.KEPT if exact else Fate.RESTAGED, new
        return None

    def _disarmed(self, old: Side) -> Found:
        idle = [new for new in self._by_claim.get(old.claim, ()) if not new.live and self._is_kin(old, new)]
        own = self._by_test.get(old.test.id, [])
        if not idle and own and not any(new.live for new in own):
            idle = own
        return next(((Fate.DISARMED, new) for new in self._nearest(old, idle)), None)

    def _look_in_untouched_tests(self, names: Callable[[Side], Iterable[str]]) -> None:
        """A demand that some other test makes as well was a duplicate."""
        fresh = {side.test.id for side in self._new if side.fresh}
        waiting = (match.old for match in self.matches if not match.new and match.old.test.id not in fresh)
        words = {word for old in waiting for word in names(old)}
        if not words:
            return
        touched, known = self._new, {test.id for test in (*self._survey.old_tests, *self._survey.new_tests)}
        self._use(self._sides([test for test in self._survey.tests_naming(words) if test.id not in known]))
        self._apply(self._identical, self._implied)
        self._use(touched)

    def _same_subject(self, old: Side) -> Found:
        rivals = self._takers(old, _under(self._by_subject, old, old.subject))
        if not rivals:
            return None
        for new in (each for each in rivals if not each.vacuous and is_rederived(old, each)):
            new.fresh = False
            return Fate.RESTAGED, new
        weaker = all(is_weaker(old, new) for new in rivals)
        return self._weakened(old, rivals[0]) if weaker else (Fate.REWRITTEN, rivals[0])

    def _weakened(self, old: Side, new: Side) -> Found:
        if is_spelled_out(old, self._by_test[new.test.id][:MAX_RIVALS]):
            return Fate.RESTAGED, new
        if is_restyled(old, new):
            return Fate.REWRITTEN, new
        new.fresh = False
        return Fate.WEAKENED, new

    @cached_property
    def _by_likeness(self) -> dict[object, list[Side]]:
        return _index((side for side in self._new if side.fresh), lambda side: side.likenesses)

    def _other_inputs(self, old: Side) -> Found:
        for new in self._takers(old, _under(self._by_likeness, old, *old.likenesses)):
            if new.real or not old.direct:
                # A likeness is weak evidence, so it takes nothing from the test's own former demands.
                new.fresh = new.test.id != old.home and new.test.id in self._owned
                return Fate.RESTAGED, new
        return None

    def _relatives(self, old: Side) -> list[Side]:
        """The new demands of the same test, of its heirs and, if it is gone, of tests on the same code."""
        mine = old.test.id
        groups = [self._by_test[test] for test in dict.fromkeys([old.home, *sorted(self._heirs[mine])])]
        if mine not in self.successors:
            groups += (self._by_name[name] for name in sorted(self._names[mine]))
        return list(islice((new for group in groups for new in group if new.fresh), MAX_RIVALS))

    @cached_property
    def _by_name(self) -> dict[object, list[Side]]:
        return _index((side for side in self._new if side.fresh), _names_of)

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = defaultdict(set)
        for match in self.matches:
            names[match.old.test.id] |= _names_of(match.old)
        return names

    def _tabled(self, old: Side) -> Found:
        """One of the two runs over a table that is not written out."""
        for new in self._relatives(old):
            if (old.rows is None and new.rows is None) or new.vacuous:
                continue
            if shapes.generalises(new.claim, old.claim) or shapes.generalises(old.claim, new.claim):
                return Fate.WEAKENED if has_fewer_rows(old, new) else Fate.RESTAGED, new
        return None

    def _derived(self, old: Side) -> Found:
        """A stricter demand on other inputs, or a looser one on something taken from the same value."""
        rivals = self._relatives(old)
        for new in rivals:
            alike = new.outline != old.outline and new.names == old.names
            stricter = alike and follows(old.outline, new.outline) is Follows.SURELY
            if not new.vacuous and (stricter or old.claim.op == "runs"):
                return Fate.RESTAGED, new
        weaker = [new for new in rivals if is_weaker(old, new)]
        if weaker and all(new in weaker or not new.names & old.names for new in rivals):
            return self._weakened(old, weaker[0])
        return None

    def _any_other(self, old: Side) -> Found:
        def likeness(new: Side) -> tuple[int, bool, bool]:
            same_relation = new.claim.text == old.claim.text
            return len(old.names & new.names), new.demand.row == old.demand.row, same_relation

        best = max(self._relatives(old), key=likeness, default=None)
        if not best:
            return None
        return (Fate.RESTAGED if is_another_example(old, best) else Fate.REWRITTEN, best)


def _names_of(side: Side) -> set[str]:
    return {side.title, *side.names}
