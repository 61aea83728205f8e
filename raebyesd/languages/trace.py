"""The record of one test, read from top to bottom without running it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from raebyesd.languages.facts import Condition, Demand, Leeway, Place
from raebyesd.languages.terms import CONSTANT, FALSE, TRUE, Term, conjunction, negate, walk
from raebyesd.languages.truth import truth

MAX_CLAIM_DEPTH = 150


@dataclass(eq=False)
class Frame:
    """One call of a function, or a module or a class body."""

    path: str
    line: int  # where its chunk starts: statements count their lines from there
    names: dict[str, Term] = field(default_factory=dict)
    outer: Frame | None = None
    suite: Any = None  # the class that it belongs to, where tests have classes
    body: Term | None = None  # None outside a function
    guards_outside: int = 0
    results: list[tuple[Term, Term]] = field(default_factory=list)  # each condition, and what it returns
    on_yield: Callable[[Term], None] | None = None

    def place(self, statement: Term) -> Place:
        return Place(self.path, self.line + statement.line, statement.code)


class Routine(NamedTuple):
    definition: Term
    home: Frame
    receiver: Term | None = None


class Exit(NamedTuple):
    kind: str
    frame: Frame
    not_taken: Condition


def settled(condition: Term) -> Term:
    known = truth(condition)
    return condition if known is None else TRUE if known else FALSE


@dataclass
class Trace:
    claims_of: Callable[[Term], Iterable[Term]]  # the separate things that a condition demands
    row: str = ""
    place: Place = field(default=Place("", 0, ""))
    state: int = 0
    demands: list[Demand] = field(default_factory=list)
    steps: list[Term] = field(default_factory=list)
    unchecked: list[Demand] = field(default_factory=list)  # calls since the last assertion
    guards: list[Condition] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    skips: list[Condition] = field(default_factory=list)
    swallowed: Place | None = None
    patches: dict[Term, Place] = field(default_factory=dict)
    presets: dict[Term, Place] = field(default_factory=dict)  # data that was set, and that nothing has run on
    mocked: dict[Term, Place] = field(default_factory=dict)
    used_by: dict[Term, list[Term]] = field(default_factory=dict)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        found = (*self.guards, *(each.not_taken for each in self.exits))
        return tuple(each for each in found if each.term != TRUE)

    @property
    def dead(self) -> bool:
        return bool(self.guards or self.exits) and any(each.term == FALSE for each in self.conditions)

    @contextmanager
    def guarded(self, condition: Term, place: Place) -> Iterator[None]:
        self.guards.append(Condition(condition, place))
        yield
        self.guards.pop()

    @contextmanager
    def swallowing(self, place: Place | None) -> Iterator[None]:
        outside = self.swallowed
        self.swallowed = place or outside
        yield
        self.swallowed = outside

    def leave(self, kind: str, frame: Frame) -> Term:
        """Note a `return`, `break` or `continue`, and give the condition under which it is taken."""
        taken = conjunction(guard.term for guard in self.guards[frame.guards_outside :])
        place = self.guards[-1].place if taken != TRUE else self.place
        self.exits.append(Exit(kind, frame, Condition(negate(taken), place)))
        return taken

    def rejoin(self, frame: Frame, *kinds: str) -> None:
        self.exits = [each for each in self.exits if each.frame is not frame or each.kind not in kinds]

    def skip(self, condition: Term = TRUE, place: Place | None = None) -> None:
        when = conjunction([settled(condition), *(each.term for each in self.conditions)])
        if when != FALSE:
            self.skips.append(Condition(when, place or self.place))

    def effect(self, term: Term) -> None:
        if not self.dead:
            self.steps.append(term)
            self.presets.clear()
            self.state = hash((self.state, term.key))

    def computed(self, term: Term) -> None:
        """A call whose result is kept may still alter the objects that it was given."""
        if term.op != "call" or self.dead:
            return
        self.steps.append(term)
        self.presets.clear()
        for operand in (*term.args[0].args[:1], *term.args[1:]):
            if operand.rank != CONSTANT and operand.op not in ("ref", "routine", "double"):
                self.used_by.setdefault(operand, []).append(term)

    def ran(self, term: Term) -> None:
        self.unchecked.append(self._demand(Term("runs", "", [term]), self.conditions))

    def check(
        self, condition: Term, guards: tuple[Condition, ...] | None = None, *, leeway: Leeway = Leeway.NONE
    ) -> None:
        guards = self.conditions if guards is None else guards
        self.demands += (self._demand(claim, guards, leeway) for claim in self.claims_of(condition))
        self.unchecked.clear()
        self.presets.clear()

    def fail(self) -> None:
        """`if wrong: fail()` demands what `assert not wrong` does."""
        *outer, last = self.conditions or [Condition(TRUE, self.place)]
        if last.term.op != "failed":
            self.check(negate(last.term), tuple(outer))

    def finish(self) -> None:
        """If one expression is expected to give two values, the assertions themselves change the state."""
        pins = [
            each
            for each in self.demands
            if (each.claim.op, each.claim.text) == ("cmp", "==") and not each.guards
        ]
        fixed = {(each.state, each.claim) for each in pins if each.claim.args[1].rank == CONSTANT}
        if len({(state, claim.args[0]) for state, claim in fixed}) < len(fixed):
            history = 0
            for at, demand in enumerate(self.demands):
                self.demands[at] = replace(demand, state=demand.state + history)
                history = hash((history, demand.claim.key))

    def _demand(self, claim: Term, guards: tuple[Condition, ...], leeway: Leeway = Leeway.NONE) -> Demand:
        if claim.depth > MAX_CLAIM_DEPTH:
            raise RecursionError
        parts = list(walk(claim)) if self.used_by or self.mocked else []
        uses = {use for part in parts for use in self.used_by.get(part, ())}.difference(parts)
        return Demand(
            claim=claim,
            state=self.state + sum(use.key for use in uses),
            place=self.place,
            row=self.row,
            guards=guards,
            skips=tuple(self.skips),
            swallowed=self.swallowed,
            leeway=leeway,
            mocked=tuple(Condition(part, self.mocked[part]) for part in parts if part in self.mocked),
        )
