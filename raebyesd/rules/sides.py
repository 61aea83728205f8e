"""One side of a comparison between an old demand and a new one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from raebyesd.languages.facts import Demand, Test
from raebyesd.languages.terms import CONSTANT, FALSE, TRUE, Term, atoms, callee_of, walk
from raebyesd.languages.truth import truth
from raebyesd.rules import shapes
from raebyesd.rules.strength import follows, pin

_CONVERSIONS = ("list", "tuple", "dict", "str")
_WORD = re.compile(r"\w{4,}")


@dataclass(eq=False)
class Side:
    """A demand, with the test that makes it and its claim in loose form."""

    test: Test
    demand: Demand
    claim: Term
    home: str  # the id of its test in the new tree, as far as that can be told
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

    @cached_property
    def rows(self) -> int | None:
        """How many rows of a table it stands for: 0 if that is not known, None if there is no table."""
        return max((int(part.text or 0) for part in walk(self.claim) if part.op == "each"), default=None)

    @property
    def burden(self) -> int:
        return len(self.demand.guards) + len(self.demand.skips) + len(self.demand.mocked)

    @property
    def identity(self) -> tuple[Term, int]:
        return self.demand.claim, self.demand.state

    @cached_property
    def real(self) -> bool:
        """Whether the claim involves the project's code at all."""
        return any(part.op in ("ref", "given") for part in walk(self.demand.claim))

    @cached_property
    def direct(self) -> bool:
        """Whether the value that it examines comes straight from the project's code."""
        return not self.demand.mocked and any(part.op == "ref" for part in shapes.spine(self.subject))

    @cached_property
    def parts(self) -> frozenset[Term]:
        return frozenset(walk(self.claim))

    @cached_property
    def names(self) -> frozenset[str]:
        """The project's functions and attributes that it exercises."""
        return frozenset(part.name for part in shapes.spine(self.subject) if part.op in ("ref", "attr"))

    @cached_property
    def outline(self) -> Term:
        return shapes.outline(self.claim)

    @property
    def likenesses(self) -> list[object]:
        """Keys that it shares with the same demand on other inputs."""
        keys: list[object] = [(self.outline, self.vacuous)]
        # Output that is captured, or a file that is read back, has many spellings.
        if self.subject != self.claim and not self.direct:
            keys.append(shapes.expectation(self.claim))
        return keys

    @property
    def title(self) -> str:
        return self.test.name.rpartition("::")[2]

    @property
    def telling_names(self) -> list[str]:
        """The outermost of the project's names in the claim, which any duplicate must mention."""
        parts = list(shapes.spine(shapes.subject(self.demand.claim)))
        return [part.name for op in ("ref", "attr") for part in parts if part.op == op][:1]


def is_faked(old: Side, new: Side) -> bool:
    return old.direct and not new.real and shapes.is_fake(new.claim)


def is_weaker(old: Side, new: Side) -> bool:
    if new.vacuous:
        return not old.vacuous
    if is_faked(old, new):
        return shapes.expectation(old.claim) == shapes.expectation(new.claim)
    return new.claim != old.claim and old.subject in new.parts and follows(new.claim, old.claim) is not None


def has_fewer_rows(old: Side, new: Side) -> bool:
    if old.rows and new.rows != 0:
        return (new.rows or 1) < old.rows
    before, now = ({part.args[0] for part in side.parts if part.op == "each"} for side in (old, new))
    return any(table.op == "index" and table.args[0] in before for table in now - before)


def is_restyled(old: Side, new: Side) -> bool:
    """Weaker to the letter, but a common idiom for the same thing, such as `not x` for `x == []`."""
    pinned, other = pin(old.claim), pin(new.claim)
    if not pinned or new.vacuous:
        return False
    value, expected = pinned
    if other:
        converted = other[0] == value or callee_of(other[0]) in _CONVERSIONS
        return other[0].op == "bin" or (converted and other[1] == expected)
    if new.claim.op == "near":
        return new.claim.text == "default"
    if new.claim.text == "in" and new.claim.args[0].op == "str":
        return new.claim.args[0].text == expected.text.rstrip(".")
    empty = new.claim.op == "not" and not atoms(expected) - {Term("str")}
    return new.subject == value and new.claim.op != "cmp" and (empty or expected in (TRUE, FALSE))


def is_rederived(old: Side, new: Side) -> bool:
    """Whether both work out the expected value, from much the same literals."""
    pinned, other = pin(old.claim), pin(new.claim)
    if not pinned or not other or CONSTANT in (pinned[1].rank, other[1].rank):
        return False
    a, b = atoms(pinned[1]), atoms(other[1])
    return (a <= b or b <= a) and shapes.outline(pinned[1]) == shapes.outline(other[1])


def is_another_example(old: Side, new: Side) -> bool:
    """Whether it asks the same of the same code for other inputs, so that a replay can settle it."""
    alike = (old.claim.op, old.claim.text) == (new.claim.op, new.claim.text) and old.names <= new.names
    return alike and not new.vacuous and (_is_reworded(old, new) or _is_outgrown(old, new))


def _is_reworded(old: Side, new: Side) -> bool:
    """A word is gone from one test's inputs, and from the result that quoted it."""
    given, expected = (
        _words(part(old.demand.claim)) - _words(part(new.demand.claim))
        for part in (shapes.subject, shapes.expectation)
    )
    return new.test.id == old.home and bool(given & expected)


def _is_outgrown(old: Side, new: Side) -> bool:
    """A lone example gave way to a table that has several rows for each thing that it asserted."""
    rows = {each.row for each in new.test.demands if each.binding}
    alone = not any(each.row for each in old.test.demands)
    return alone and old.subject != new.subject and len(rows) > 2 * len(old.test.demands)


def _words(term: Term) -> set[str]:
    return {word for atom in atoms(term) if atom.op == "str" for word in _WORD.findall(atom.text)}


def is_spelled_out(old: Side, others: Sequence[Side]) -> bool:
    """Whether several pins on the parts of a value cover the one pin that there was on the whole."""
    whole = pin(old.claim)
    pins = filter(None, (pin(each.claim) for each in others if each.live))
    parts = [part for part in pins if whole and whole[0] in shapes.spine(part[0])]
    keys = {atom for value, _ in parts for atom in atoms(value) - atoms(old.subject)}
    # One assertion that lists the fields is a match on a part, which lets other fields in.
    if whole and whole[1].op == "dict" and len({each.demand.place for each in others}) >= len(parts):
        keys |= {Term("str", p.text) for value, _ in parts for p in shapes.spine(value) if p.op == "attr"}
    return bool(whole and len(parts) > 1 and atoms(whole[1]) <= keys.union(*(atoms(p[1]) for p in parts)))
