"""What a function in the source does with its inputs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from raebyesd.languages.bodies import ADMISSION, Reading, is_literal, is_named_for_speech
from raebyesd.languages.facts import Body, Function, Place
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.model import Unit
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.grammar.world import Home, World
from raebyesd.languages.terms import NONE, NOTHING, TRUE, Term, walk
from raebyesd.languages.trace import Frame, settled

_UNIMPLEMENTED = re.compile(
    r"not[ _]?(?:yet )?implemented|unimplemented|\btodo\b|implement me|\bstub\b", re.I
)
_UNSUPPORTED = re.compile(r"support|subclass|overrid|available|platform|abstract|must implement", re.I)
_NULL_OBJECT = re.compile(
    r"_*(?:null|no_?op|nop|dummy|fake|stub|mock|empty|discard|silent)(?-i:(?![a-z]))", re.I
)


def function(world: World, path: str, unit: Unit) -> Function:
    params, body = unit.term.args
    names = list(forms.bound(params))
    inputs = [word for each in params.args[bool(unit.owner) :] for word in forms.bound(each)]
    known = {word: Term("input", word) for word in names}
    frame = Frame(path, 0, known, outer=Home(path, 0, scope=unit.scope), body=body)
    reading = Reading(Reader(world), frame)
    reading.block(_flat(body), [frozenset()])
    reachable = _reachable(_flat(body))
    statements = [each for each in reachable if not _only_prints(each, world)]
    talks = not statements and _reads(reachable, names)
    own = list(_own_statements(body))
    return Function(
        name=unit.name,
        owner=unit.owner,
        place=Place(path, unit.line, forms.quote(unit.text)),
        body=Body.TALK if talks else _body(statements, reading, inputs),
        statements=frozenset(own),
        inputs=len(params.args) - bool(unit.owner),
        reads_inputs=_reads(statements, names),
        computes=reading.computes,
        declaration=unit.declaration
        or bool(_NULL_OBJECT.match(unit.owner) or _NULL_OBJECT.match(unit.name))
        or any(each.op == "raise" and _UNSUPPORTED.search(each.code) for each in statements[:1]),
        inherited=unit.inherited,
        admits=bool(ADMISSION.search(unit.text.replace("#", "").replace("//", "#").replace("/*", "#"))),
        speaks=any(_prints(each, world) for each in own) and not any(_acts(each, world) for each in own),
        consults=any(part.op == "call" for each in own if each.op != "do" for part in walk(*each.args[:1])),
        speaker=is_named_for_speech(unit.owner, unit.name),
        branches=tuple(dict.fromkeys(reading.branches)),
        answers=tuple(reading.answers),
        tables=tuple(reading.tables),
    )


def _flat(block: Term) -> Term:
    """The same statements, with no bare block among them, and a value for each `return`."""
    found: list[Term] = []
    for statement in block.args:
        if statement.op == "block":
            found += _flat(statement).args
            continue
        args = [_flat(arg) if arg.op == "block" else arg for arg in statement.args]
        found.append(Term(statement.op, statement.text, args or [NOTHING]))
        found[-1].line, found[-1].code = statement.line, statement.code
    return forms.block(found)


def _own_statements(block: Term) -> Iterator[Term]:
    for each in block.args:
        if each.op != "block":
            yield each
        for inner in [each] if each.op == "block" else each.args:
            if inner.op == "block":
                yield from _own_statements(inner)


def _reachable(block: Term) -> list[Term]:
    """The statements up to the first that always leaves, less those that only name a value."""
    found: list[Term] = []
    for statement in block.args:
        if statement.op == "if" and settled(statement.args[0]) == TRUE:
            found += _reachable(statement.args[1])
        elif not _is_idle(statement):
            found.append(statement)
        if found and found[-1].op in ("return", "raise"):
            break
    return found


def _is_idle(statement: Term) -> bool:
    unused = statement.op == "do" or (statement.op == "assign" and statement.args[1] == NOTHING)
    return unused and all(part.op in ("name", "tuple", "unary", "str") for part in walk(statement.args[0]))


def _reads(statements: Sequence[Term], names: Sequence[str]) -> bool:
    return any(part.op == "name" and part.text in names for part in walk(*statements))


def _prints(statement: Term, world: World) -> bool:
    called = statement.op == "do" and statement.args[0].op == "call"
    return called and bool(world.dialect.prints.fullmatch(forms.dotted(statement.args[0])))


def _only_prints(statement: Term, world: World) -> bool:
    return _prints(statement, world) and all(part.op != "call" for part in walk(*statement.args[0].args[1:]))


def _acts(statement: Term, world: World) -> bool:
    if statement.op == "assign":
        return statement.args[1].op in ("attr", "index")
    if statement.op == "return":
        return not set(statement.args) <= {NONE, NOTHING}
    return statement.op == "raise" or (statement.op == "do" and not _prints(statement, world))


def _body(statements: Sequence[Term], reading: Reading, inputs: Sequence[str]) -> Body:
    if not statements:
        return Body.EMPTY
    *before, last = statements
    works = any(part.op in ("call", "inline") for part in walk(*before))
    if works or any((each.op, each.text) != ("assign", "let") for each in before):
        return Body.LOGIC
    if last.op == "raise" or (last.op == "return" and last.args[0].op in ("call", "tuple")):
        words = (
            part.text
            for part in walk(last)
            if part.op in ("str", "name", "lib", "attr") and part.text != "TODO"
        )
        if _UNIMPLEMENTED.search(last.code if last.op == "raise" else " ".join(words)):
            return Body.UNIMPLEMENTED
    if last.op != "return" or not reading.results:
        return Body.LOGIC
    result = reading.results[0]
    if result in (NONE, NOTHING):
        return Body.EMPTY
    asks = result.op in ("cmp", "not", "and", "or") and any(part.op == "lib" for part in walk(result))
    if is_literal(result) and not asks and (before or last.args[0].op not in ("name", "attr")):
        return Body.CONSTANT
    given = result.args[0] if result.op == "tuple" and result.args[1:] == (NONE,) else result
    return Body.ECHO if given.op == "input" and given.text in inputs else Body.LOGIC
