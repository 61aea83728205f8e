"""Branches, loops and calls of helpers, followed in the same way in every language."""

from __future__ import annotations

from abc import ABC, abstractmethod

from raebyesd.languages.rendering import render
from raebyesd.languages.terms import FALSE, NONE, NOTHING, TRUE, Term, negate
from raebyesd.languages.trace import Frame, Routine, Trace, settled
from raebyesd.languages.values import each_row, rows_of

MAX_STATEMENTS = 10_000
MAX_CALL_DEPTH = 8
MAX_TERM_DEPTH = 100
_MUTABLE = ("list", "dict", "set")


class Flow(ABC):
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.fuel = MAX_STATEMENTS
        self.rows: set[Term] = set()
        self.entered: set[Term] = set()
        self._calls: list[Term] = []
        # By identity: two lists that look alike are still two lists.
        self._lent: dict[int, Term] = {}
        self._altered: dict[int, Term] = {}

    @abstractmethod
    def value(self, term: Term, frame: Frame) -> Term: ...

    @abstractmethod
    def assign(self, target: Term, value: Term, frame: Frame) -> None: ...

    @abstractmethod
    def run(self, block: Term, frame: Frame) -> None: ...

    def lend(self, *given: Term) -> None:
        """From the next statement on, these lists and dicts may hold anything."""
        plain = (each.args[0] if each.op == "kw" else each for each in given)
        self._lent.update((id(each), each) for each in plain if each.op in _MUTABLE)

    def start_statement(self, statement: Term, frame: Frame) -> None:
        self.fuel -= 1
        self.trace.place = frame.place(statement)
        if self._lent:
            self._altered |= self._lent
            self._lent.clear()

    def current(self, name: str, value: Term) -> Term:
        return Term("after", name, [value]) if id(value) in self._altered else value

    def can_follow(self, routine: Routine) -> bool:
        return self.fuel > 0 and len(self._calls) < MAX_CALL_DEPTH and routine.definition not in self._calls

    def follow(self, definition: Term, body: Term, frame: Frame) -> Term:
        """What a function returns, given a frame that holds its arguments."""
        place = self.trace.place
        self.entered.add(definition)
        self._calls.append(definition)
        self.run(body, frame)
        self._calls.pop()
        self.trace.rejoin(frame, "return")
        self.trace.place = place
        result = NONE
        for condition, value in reversed(frame.results):
            result = value if condition == TRUE else Term("choice", "", [condition, value, result])
        return result

    def leave(self, kind: str, value: Term, frame: Frame) -> None:
        if not self.trace.dead:
            taken = self.trace.leave(kind, frame)
            if kind == "return":
                frame.results.append((taken, NONE if value == NOTHING else value))

    def branch(self, condition: Term, block: Term, statement: Term, frame: Frame) -> dict[str, Term]:
        """The variables after a block that runs under a condition. The frame keeps its own."""
        outside, frame.names = frame.names, dict(frame.names)
        with self.trace.guarded(condition, frame.place(statement)):
            self.run(block, frame)
        inside, frame.names = frame.names, outside
        return inside

    def follow_if(self, statement: Term, frame: Frame) -> None:
        test = settled(self.value(statement.args[0], frame))
        taken = self.branch(test, statement.args[1], statement, frame)
        other = self.branch(negate(test), statement.args[2], statement, frame)
        if test in (TRUE, FALSE):
            frame.names = taken if test == TRUE else other
            return
        for name, value in (taken | other).items():
            first = taken.get(name, value)
            frame.names[name] = value if first == value else Term("choice", "", [test, first, value])

    def follow_for(self, statement: Term, frame: Frame) -> None:
        target, items, body, otherwise = statement.args
        table = self.value(items, frame)
        rows = rows_of(table)
        if not rows or len(rows) * len(body.args) > self.fuel:
            self.assign(target, each_row(table), frame)
            self._loop(FALSE if rows == [] else TRUE, body, statement, frame)
        else:
            outer_row = self.trace.row
            for row in rows:
                self.trace.row = render(row, 3)[:80]
                self.rows.add(row)
                self.assign(target, row, frame)
                self.run(body, frame)
                self.trace.rejoin(frame, "continue")
            self.trace.row = outer_row
        self.trace.rejoin(frame, "break", "continue")
        self.run(otherwise, frame)

    def follow_while(self, statement: Term, frame: Frame) -> None:
        never = settled(self.value(statement.args[0], frame)) == FALSE
        self._loop(FALSE if never else TRUE, statement.args[1], statement, frame)
        self.trace.rejoin(frame, "break", "continue")

    def _loop(self, condition: Term, body: Term, statement: Term, frame: Frame) -> None:
        """One pass stands for any number, so what it assigns is no longer known."""
        for name, value in self.branch(condition, body, statement, frame).items():
            if frame.names.get(name) != value:
                frame.names[name] = Term("after", name, [value])
