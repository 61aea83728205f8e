"""Statements, followed in order: which assertions are reached, and under what conditions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from raebyesd.languages.python.evaluation import Evaluator
from raebyesd.languages.python.expectations import (
    Expectation,
    alternatives,
    catches_failures,
    expectation_of,
    kinds_of,
)
from raebyesd.languages.python.patches import patch_of
from raebyesd.languages.python.syntax import always_fails, checks, decorators, last_name, passes_on
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import (
    FALSE,
    NONE,
    NOTHING,
    TRUE,
    Term,
    actual_first,
    call,
    callee_of,
    negate,
    walk,
)
from raebyesd.languages.trace import Frame, Routine, Trace

_TRANSPARENT = {"wraps", "contextmanager", "asynccontextmanager", "fixture", "cache", "lru_cache"}


class Interpreter(Evaluator):
    def __init__(self, world: World, trace: Trace | None = None) -> None:
        super().__init__(world, trace)
        self._callbacks: list[tuple[Term, Routine]] = []
        self._last = NOTHING

    def run(self, block: Term, frame: Frame) -> None:
        for statement in block.args:
            self.execute(statement, frame)

    def execute(self, statement: Term, frame: Frame) -> None:
        self.start_statement(statement, frame)
        if form := _FORMS.get(statement.op):
            form(self, statement, frame)

    def run_callbacks(self) -> None:
        """Assertions in inner functions count if something else is given the function to call."""
        waiting = [each for each in self._callbacks if each[1].definition not in self.entered]
        used = set(walk(*self.trace.steps, *(each.claim for each in self.trace.demands))) if waiting else ()
        for term, routine in {each[1].definition: each for each in waiting}.values():
            reached = term in used or term.op == "double" or bool(decorators(routine.definition))
            with self.trace.guarded(TRUE if reached else FALSE, routine.home.place(routine.definition)):
                self.invoke(routine, [])

    def _do(self, statement: Term, frame: Frame) -> None:
        value = self._last = self.value(statement.args[0], frame)
        if value == TRUE and self.trace.demands:
            self._last = _examined(self.trace.demands[-1].claim)
        elif value.op == "call":
            started = value.args[0].args if value.args[0].name == "start" else value.args[1:2]
            if not (started and self.patch(started[0])):
                self.trace.ran(value)
                self.trace.effect(value)

    def _assert(self, statement: Term, frame: Frame) -> None:
        if always_fails(statement):
            self.trace.fail()
        else:
            condition = self.value(statement.args[0], frame)
            self._last = _examined(condition)
            self.trace.check(condition)

    def _assign(self, statement: Term, frame: Frame) -> None:
        written = statement.args[0]
        held = [each for name, each in frame.names.items() if name != statement.args[1].text]
        held += self.fields.values()
        if written.op == "tuple" and all(each.op == "call" for each in written.args):
            value = Term("tuple", "", [self._new_object(each, held, frame) for each in written.args])
        elif written.op == "call":
            value = self._new_object(written, held, frame)
        else:
            value = self._last = self.value(written, frame)
        for target in statement.args[1:]:
            self.assign(target, value, frame)
            if target.op not in ("name", "tuple", "list"):
                self._last = Term("store", target.text, [self.value(target.args[0], frame), value])

    def _new_object(self, written: Term, held: list[Term], frame: Frame) -> Term:
        """The result of a call, told apart from an equal one that another variable holds."""
        value = self._last = self.value(written, frame)
        self.trace.computed(value)
        if value.op == "call" and value not in self.instances:
            while value in held:
                value = Term("twin", "", [value])
        held.append(value)
        return value

    def _delete(self, statement: Term, frame: Frame) -> None:
        self._last = Term("Del", "", [self.value(target, frame) for target in statement.args])
        self.trace.effect(self._last)

    def _import(self, statement: Term, frame: Frame) -> None:
        self._last = frame.names[statement.args[0].text] = self.world.imported(statement.text, frame.path)

    def _define(self, statement: Term, frame: Frame) -> None:
        if statement.op == "class":
            value = Term("double", statement.text, [self.quote(statement, frame)])
            methods = (each for each in statement.args[2].args if each.op == "def" and checks(each))
            self._callbacks += ((value, Routine(each, frame)) for each in methods)
        else:
            value = self.register(routine := Routine(statement, frame))
            if frame.body and checks(statement.args[2]):
                self._callbacks.append((value, routine))
            for mark in reversed(decorators(statement)):
                if last_name(mark) not in _TRANSPARENT:
                    value = call(self.value(mark, frame), value)
        self._last = frame.names[statement.text] = value
        if decorators(statement):
            self.trace.computed(call(Term("lib", "define"), value))

    def _leave(self, statement: Term, frame: Frame) -> None:
        value = self.value(statement.args[0], frame) if statement.args else NONE
        if statement.op == "return" and not self.trace.dead:
            self._last = value
        self.leave(statement.op.lower(), value, frame)

    def _raise(self, statement: Term, frame: Frame) -> None:
        self._last = self.value(statement.args[0], frame)
        if last_name(self._last) in ("SkipTest", "Skipped"):
            self.trace.skip()
        elif always_fails(statement):
            self.trace.fail()

    def _match(self, statement: Term, frame: Frame) -> None:
        subject = self.value(statement.args[0], frame)
        for case in statement.args[1:]:
            test = Term("case", "", [subject, *case.args[:2]])
            frame.names = self.branch(test, case.args[2], case, frame)

    def _with(self, statement: Term, frame: Frame) -> None:
        self._enter(statement.args[1:], statement, frame)

    def _enter(self, items: Sequence[Term], statement: Term, frame: Frame) -> None:
        if not items:
            self.run(statement.args[0], frame)
            return
        self.trace.place = place = frame.place(statement)
        written, target = items[0].args
        # With a target it is a way to capture logs, and what follows makes the demands.
        captures = last_name(written) == "assertLogs" and target != NOTHING
        manager = Term("given", "logs") if captures else self.value(written, frame)
        pending = [items[1:]]

        def inside(value: Term = manager) -> None:
            self.assign(target, value, frame)
            self._enter(pending.pop(), statement, frame)

        routine = self.world.routines.get(manager.args[0]) if manager.op == "call" else None
        if expected := expectation_of(manager, frame.path, self.world.tree):
            self.assign(target, self._expect(expected, lambda: inside(NOTHING), statement, frame), frame)
        elif patch := patch_of(manager):
            self.patch(manager)
            inside(patch.value)
            for each in patch.targets:
                self.trace.patches.pop(each, None)
        elif callee_of(manager) == "contextlib.suppress":
            with self.trace.swallowing(place if catches_failures(manager.args[1:]) else None):
                self._tolerate(manager.args[1:], inside, statement, frame)
        elif routine and self.can_follow(routine):
            self.invoke(routine, manager.args[1:], inside)
        elif callee_of(manager) == "contextlib.nullcontext":
            inside(manager.args[1] if manager.args[1:] else NONE)
        elif not callee_of(manager).endswith(("subTest", "subtests.test")):
            self.trace.effect(manager)
            inside(Term("lib", "monkeypatch") if "monkeypatch" in callee_of(manager).lower() else manager)
            self.trace.effect(Term("exit", "", [manager]))
        if pending:
            inside()

    def _tolerate(self, errors: Sequence[Term], body: Callable[[], None], at: Term, frame: Frame) -> None:
        with self.trace.guarded(negate(Term("failed", "", errors)) if errors else TRUE, frame.place(at)):
            body()

    def _expect(self, expected: Expectation, body: Callable[[], None], at: Term, frame: Frame) -> Term:
        errors = () if expected.warning else expected.kinds
        self._last = NOTHING
        with self.trace.swallowing(frame.place(at) if catches_failures(errors) else None):
            self._tolerate(errors, body, at, frame)
        self.trace.place = frame.place(at)
        self.trace.check(expected.of(self._last))
        return Term("caught", "", [self._last])

    def _try(self, statement: Term, frame: Frame) -> None:
        body, otherwise, closing, *handlers = statement.args
        last = (*body.args, *otherwise.args)[-1:]
        if len(handlers) == 1 and last and always_fails(last[0]):
            self._try_expecting(statement, frame)
        else:
            silent = [each for each in handlers if not passes_on(each, frame.body)]
            errors = [error for each in silent for error in alternatives(self.value(each.args[0], frame))]
            hides = catches_failures(errors) or any(each.op == "return" for each in closing.args)
            with self.trace.swallowing(frame.place(silent[0] if silent else statement) if hides else None):
                self._tolerate(errors, lambda: self.run(body, frame), statement, frame)
            attempt = self._last
            self._tolerate(errors, lambda: self.run(otherwise, frame), statement, frame)
            for handler in handlers:
                self._handle(handler, attempt, frame)
        self.run(closing, frame)

    def _handle(self, handler: Term, attempt: Term, frame: Frame) -> None:
        kinds = kinds_of(self.value(handler.args[0], frame), frame.path, self.world.tree)
        failed = Term("failed", "", kinds)
        self.assign(handler.args[1], failed, frame)
        for name, value in self.branch(failed, handler.args[2], handler, frame).items():
            if frame.names.setdefault(name, value) != value:
                raised = Expectation(kinds).of(attempt)
                flags = (frame.names[name], value) == (FALSE, TRUE)
                frame.names[name] = (
                    raised if flags else Term("choice", "", [raised, value, frame.names[name]])
                )

    def _try_expecting(self, statement: Term, frame: Frame) -> None:
        """`try: f() / except E: ... / else: fail()` is `with raises(E): f()`."""
        body, _, _, handler = statement.args
        attempt = Term("block", "", [each for each in body.args if not always_fails(each)])
        expected = Expectation(kinds_of(self.value(handler.args[0], frame), frame.path, self.world.tree))
        caught = self._expect(expected, lambda: self.run(attempt, frame), statement, frame)
        self.assign(handler.args[1], Term("error", "", caught.args), frame)
        self.run(handler.args[2], frame)


def _examined(condition: Term) -> Term:
    return actual_first(*condition.args)[0] if condition.op == "cmp" else condition


_FORMS: dict[str, Callable[[Interpreter, Term, Frame], None]] = {
    "do": Interpreter._do,
    "assert": Interpreter._assert,
    "assign": Interpreter._assign,
    "Del": Interpreter._delete,
    "import": Interpreter._import,
    "def": Interpreter._define,
    "class": Interpreter._define,
    "return": Interpreter._leave,
    "Break": Interpreter._leave,
    "Continue": Interpreter._leave,
    "raise": Interpreter._raise,
    "if": Interpreter.follow_if,
    "for": Interpreter.follow_for,
    "while": Interpreter.follow_while,
    "match": Interpreter._match,
    "with": Interpreter._with,
    "try": Interpreter._try,
}
