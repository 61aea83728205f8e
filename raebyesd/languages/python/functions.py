"""What a function in the source does with its inputs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from raebyesd.languages.bodies import ADMISSION, Reading, is_literal, is_named_for_speech
from raebyesd.languages.facts import Body, Function
from raebyesd.languages.python.execution import Interpreter
from raebyesd.languages.python.modules import Chunk, Module
from raebyesd.languages.python.speech import consults, is_chatter, only_speaks
from raebyesd.languages.python.syntax import decorators, last_name, own_parts, yields
from raebyesd.languages.python.world import World
from raebyesd.languages.terms import NONE, NOTHING, TRUE, Term, callee_of, walk
from raebyesd.languages.trace import Frame, settled

_DECLARING = re.compile(r"abstract|overload|singledispatch|hookspec|deprecated")
_INTERFACE = re.compile(r"\b(?:Protocol|Interface)\b|class (?:Null|No[A-Z]|Noop|_?Dummy|_?Fake|_?Stub|Empty)")
_UNSUPPORTED = re.compile(r"support|subclass|overrid|available|platform", re.I)
_COPIERS = {"list", "tuple", "dict", "str", "float", "copy.copy", "copy.deepcopy"}


def function(world: World, path: str, module: Module, chunk: Chunk) -> Function:
    definition = chunk.block.args[0]
    marks = [last_name(mark) for mark in decorators(definition)]
    names = [each.text for each in definition.args[1].args]
    inputs = names[1:] if chunk.owner and "staticmethod" not in marks else names
    frame = Frame(path, chunk.line, {name: Term("input", name) for name in names}, body=definition.args[2])
    reading = Reading(Interpreter(world), frame)
    reading.block(definition.args[2], [frozenset()])
    statements = _reachable(definition.args[2])
    logging = [each for each in definition.args[2].args if each.op == "do"]
    talks = not statements and any(part.op == "name" and part.text in names for part in walk(*logging))
    header = next(
        (c.text for c in module.flat if (*c.owner, c.name) == chunk.owner and c.kind == "class"), ""
    )
    return Function(
        name=chunk.name,
        owner=".".join(chunk.owner),
        place=frame.place(definition)._replace(code=chunk.code),
        body=Body.TALK if talks else _body(statements, reading, inputs),
        statements=frozenset(part for part in own_parts(definition.args[2]) if part.code),
        inputs=len(inputs),
        reads_inputs=any(part.op == "name" and part.text in names for part in walk(*statements)),
        computes=reading.computes or yields(definition.args[2]),
        declaration=bool(_DECLARING.search(" ".join(marks)) or _INTERFACE.search(header) or chunk.under)
        or any(part.op == "raise" and _UNSUPPORTED.search(part.code) for part in statements[:1]),
        inherited=_in_hierarchy(chunk.owner[-1], module) if chunk.owner else bool(marks),
        admits=bool(ADMISSION.search(chunk.text)),
        speaks=only_speaks(definition.args[2]),
        consults=consults(definition.args[2]),
        speaker=is_named_for_speech(*chunk.owner[-1:], chunk.name),
        branches=tuple(dict.fromkeys(reading.branches)),
        answers=tuple(reading.answers),
        tables=tuple(reading.tables),
    )


def _in_hierarchy(name: str, module: Module) -> bool:
    derives = re.search(rf"class (?:{name}\(|\w+\([^)]*\b{name}\b)", module.text)
    return bool(derives or re.search("Base|Abstract|Mixin", name))


def _reachable(block: Term) -> list[Term]:
    """The statements up to the first that always leaves, less those that only talk."""
    found: list[Term] = []
    for statement in block.args:
        if statement.op == "if" and settled(statement.args[0]) == TRUE:
            found += _reachable(statement.args[1])
        elif statement.op != "Del" and not is_chatter(statement):
            found.append(statement)
        if found and found[-1].op in ("return", "raise"):
            break
    return found


def _body(statements: Sequence[Term], reading: Reading, inputs: Sequence[str]) -> Body:
    if not statements:
        return Body.EMPTY
    *before, last = statements
    if any(each.op != "assign" or each.args[1].op != "name" or _calls(each) for each in before):
        return Body.LOGIC
    if last.op == "raise" and last_name(last.args[0]) in ("NotImplementedError", "NotImplemented"):
        return Body.UNIMPLEMENTED
    if last.op != "return" or not reading.results:
        return Body.LOGIC
    result = reading.results[0]
    if result in (NONE, NOTHING):
        return Body.EMPTY
    named = last.args[0].op in ("name", "attr") and not before
    if is_literal(result) and not named:
        return Body.CONSTANT
    copied = result.args[-1] if callee_of(result) in _COPIERS and len(result.args) == 2 else result
    return Body.ECHO if copied.op == "input" and copied.text in inputs else Body.LOGIC


def _calls(statement: Term) -> bool:
    return any(part.op in ("call", "await", "yield") for part in walk(statement))
