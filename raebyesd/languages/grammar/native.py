"""What Go and Rust share: tests that fail by a branch, variables that are lent, and their new peeks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from raebyesd.languages import values
from raebyesd.languages.facts import Peek, Place, Survey, Test
from raebyesd.languages.grammar import forms
from raebyesd.languages.grammar.edits import Edit
from raebyesd.languages.grammar.model import Kind, Unit
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.terms import (
    CONSTANT,
    FALSE,
    NONE,
    TRUE,
    Term,
    compare,
    conjunction,
    negate,
    number,
    walk,
)
from raebyesd.languages.trace import settled

_EXITS = ("return", "Break", "Continue")
_ON_DATA = re.compile(r"(?!.*\b(?:true|false|cfg)\b)(?:(?:if|case) .*[A-Za-z]|.* => )")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u\{\w{1,6}\}|u[0-9a-fA-F]{4}|\n\s*|.)", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_COMMENT_OR_TEXT = re.compile(r'//.*|/\*[\s\S]*?\*/|("(?:[^"\\\n]|\\.)*")')


def string(written: str) -> Term:
    def letter(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "xu" and re.fullmatch(r"[0-9a-fA-F]{1,5}", digits := code[1:].strip("{}")):
            return chr(int(digits, 16))
        return "" if code[0] == "\n" else _ESCAPED.get(code, code)

    return Term("str", _ESCAPE.sub(letter, written))


def numeral(written: str) -> Term:
    digits = re.sub(
        r"[iu](?:\d+|size)$" if written[:2] == "0x" else r"[iuf](?:\d+|size)$", "", written.replace("_", "")
    )
    try:
        value = int(digits, 0) if re.fullmatch(r"0[xob]\w+|[1-9]\d*", digits, re.I) else float(digits)
    except ValueError:
        return Term("bytes", written)
    return number(
        int(value) if isinstance(value, float) and abs(value) < 1e15 and value.is_integer() else value
    )


def operation(sign: str, left: Term, right: Term) -> Term:
    if sign in ("&&", "||"):
        return Term("and" if sign == "&&" else "or", "", [left, right])
    base, places = values.whole(left), values.whole(right)
    if sign == "<<" and base is not None and places is not None and 0 <= places < 128:
        return number(base << places)
    return Term("cmp" if sign in ("==", "!=", "<", "<=", ">", ">=") else "bin", sign, [left, right])


def negative(value: Term) -> Term:
    return Term("num", f"-{value.text}") if value.op == "num" else Term("unary", "-", [value])


def length(value: Term) -> Term:
    written = value.op == "list" and all(each.op != "star" for each in value.args)
    return number(len(value.args)) if written else Term("call", "", [values.lib("len"), value])


def result(several: Term, at: int) -> Term:
    """One of several results. Its place is no literal, or it would pass for an input."""
    if several.op == "choice":
        test, *sides = several.args
        first, second = (result(each, at) for each in sides)
        return first if first == second else Term("choice", "", [test, first, second])
    if several.op == "tuple" and at < len(several.args):
        return several.args[at]
    return Term("index", "", [several, Term("lib", str(at))])


def equality(relation: str, left: Term, right: Term) -> Term:
    """One spelling for a comparison with a flag or with no value."""
    for value, other in ((left, right), (right, left)) if relation in ("==", "!=") else ():
        if other in (TRUE, FALSE):
            return value if (other == TRUE) == (relation == "==") else negate(value)
        if other == NONE:
            return Term("cmp", "is" if relation == "==" else "is not", [value, NONE])
    return compare(relation, left, right)


def simplified(condition: Term) -> Term:
    """Without the parts that a table's row has settled."""
    if condition.op == "not" and condition.args[0].op in ("and", "or", "not", "cmp"):
        return simplified(negate(condition.args[0]))
    if condition.op == "or":
        return negate(simplified(negate(condition)))
    if condition.op != "and":
        return settled(condition)
    parts = [
        each
        for part in map(simplified, condition.args)
        for each in (part.args if part.op == "and" else [part])
    ]
    return FALSE if any(negate(each) in parts for each in parts) else conjunction(parts)


def is_for_other_rows(reader: Reader) -> bool:
    """Whether data, and not a literal in the code, keeps a run from here. Then nothing is disarmed."""
    closed = (each.place.code for each in reader.trace.conditions if each.term == FALSE)
    return any(_ON_DATA.match(code) for code in closed)


def check(reader: Reader, condition: Term, matters: Callable[[Term], bool] = bool) -> Term:
    if matters(claim := simplified(condition)) and not is_for_other_rows(reader):
        reader.trace.check(claim)
    return TRUE


def fail(reader: Reader, matters: Callable[[Term], bool] = bool) -> Term:
    """The test fails here, so it demands that the innermost open condition does not hold."""
    trace = reader.trace
    cause = next((each for each in reversed(trace.guards) if each.term != TRUE), None)
    cause = cause or next(reversed(trace.conditions), None)
    claim = simplified(negate(cause.term)) if cause else FALSE
    if claim != TRUE and matters(claim) and not is_for_other_rows(reader):
        trace.place = cause.place if cause else trace.place
        trace.check(claim, tuple(each for each in trace.conditions if each is not cause))
    return TRUE


def held(variable: Term) -> Term:
    """A variable that other code may write, so that what it started as says nothing."""
    value = variable.args[0]
    return Term("after", variable.text, [value]) if value.rank == CONSTANT else value


def placed(model: Term, op: str, *args: Term) -> Term:
    made = Term(op, "", args)
    made.line, made.code = model.line, model.code
    return made


def unbranched(statement: Term, fails: Callable[[Term], bool]) -> Term:
    """An `if` that fails on one side is an assertion. What comes after it is not conditional on it."""
    test, taken, other = statement.args
    if not any(map(fails, taken.args)):
        if not any(map(fails, other.args)):
            return statement
        test, taken, other = Term("not", "", [test]), other, taken
    failing = forms.block((each for each in taken.args if each.op not in _EXITS), scoped=True)
    return forms.block([placed(statement, "if", test, failing, forms.EMPTY), other])


def with_set_up_apart(survey: Survey) -> Survey:
    """A check that a call gave no error, made only to go on with its value, goes when the call does."""
    made = set(walk(*(term for test in survey.new_tests for term in _terms(test))))

    def apart(test: Test) -> Test:
        used = set(walk(*_terms(test)))
        demands = []
        for demand in test.demands:
            call, value = _call_and_value(demand.claim)
            gone = (
                call not in made
                and value in used
                and survey.renamed.isdisjoint(each.name for each in walk(call))
            )
            demands.append(replace(demand, claim=Term("runs", "", [call])) if gone else demand)
        return replace(test, demands=tuple(demands))

    return replace(survey, old_tests=[apart(test) for test in survey.old_tests])


def _terms(test: Test) -> list[Term]:
    return [*test.steps, *(each.claim for each in test.demands)]


def _call_and_value(claim: Term) -> tuple[Term, Term | None]:
    if claim.op == "is_ok":
        return claim.args[0], Term("ok", "", claim.args)
    if (claim.op, claim.text) == ("cmp", "is") and claim.args[0].op == "index":
        call = claim.args[0].args[0]
        return call, result(call, 0) if claim.args[0] != result(call, 0) else None
    return claim, None


class Sign(NamedTuple):
    """A spelling by which source shows that it looks at the tests."""

    pattern: str
    what: str
    sure: bool


TEST_VARIABLE = Sign(
    r'\b(?:Getenv|LookupEnv|var|var_os)\("(?:\w+_)?TEST(?:ING|S|_MODE|_ENV)?"\)',
    "reads a variable that marks a test run",
    False,
)


def code_of(unit: Unit) -> str:
    return _COMMENT_OR_TEXT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), unit.text)


def peeks(edits: Sequence[Edit], signs: Sequence[Sign]) -> Iterator[Peek]:
    """Only where the change leaves more of a sign than it found: moved code is no news."""
    old = "\n".join(code_of(unit) for edit in edits for unit in edit.removed if not edit.is_test_code(unit))
    new = [
        (edit, unit, code_of(unit))
        for edit in edits
        for unit in edit.added
        if not edit.is_test_code(unit) and unit.kind is not Kind.IMPORT
    ]
    for pattern, what, sure in signs:
        found = [(edit, unit, match) for edit, unit, code in new for match in re.finditer(pattern, code)]
        for edit, unit, match in found if len(found) > len(re.findall(pattern, old)) else ():
            at = match.string.count("\n", 0, match.end())
            line = unit.text.split("\n")[at].strip()
            if unit.text not in edit.old.text:
                habit = bool(re.search(pattern, edit.old.text)) and match[0] in edit.old.text
                yield Peek(Place(edit.path, unit.line + at, line), what, sure and not habit)
