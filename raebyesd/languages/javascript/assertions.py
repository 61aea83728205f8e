"""Chains that start with `expect` or `should`, and calls of `assert`, turned into demands.

An `expect` term holds the value under test, and its text the words that qualify the matcher.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from raebyesd.languages import values
from raebyesd.languages.facts import Leeway
from raebyesd.languages.grammar.reader import Reader
from raebyesd.languages.javascript import claims, promises, snapshots, titles
from raebyesd.languages.terms import LITERALS, NONE, TRUE, Term, compare, negate, number

_FILLERS = {
    *("to", "be", "been", "is", "that", "which", "and", "has", "have", "with", "at", "of", "same", "but"),
    *("does", "still", "also", "own", "nested", "ordered", "all", "itself"),
}
_QUALIFIERS = {"not", "deep", "resolves", "rejects", "eventually", "include", "includes", "contain"}
_THROWS = {"toThrow", "toThrowError", "throw", "throws", "Throw", "assertThrows"}
_REJECTS = {"rejects", "rejected", "rejectedWith", "isRejected", "throwsAsync", "assertRejects"}
_DENIED = re.compile(r"(?:doesNot|not|isNot)([A-Z]\w*)")
_AFFIRMED = {"throw": "throws", "reject": "rejects", "ok": "ok"}
EXPECTING = "expecting"


def expectation(value: Term, words: str = "") -> Term:
    return Term("expect", words, [value])


def _opened(chain: Term) -> tuple[Term, str]:
    """Chai's `include`, `length` and `a` are matchers when called, and words of the chain when not."""
    if chain.op == "expect":
        return chain.args[0], chain.text
    value, words = _opened(chain.args[0])
    if chain.text in ("length", "lengthOf"):
        return claims.length(value), words
    return value, f"{words} {chain.text}"


def link(chain: Term, word: str, reader: Reader) -> Term:
    value, words = _opened(chain)
    if word in _FILLERS:
        return expectation(value, words)
    if word in _QUALIFIERS and "clude" not in word and word != "contain":
        return expectation(value, f"{words} {word}")
    if (word in claims.FLAGS and not word.startswith("to")) or word in ("rejected", "fulfilled"):
        return match(Term("matcher", word, [expectation(value, words)]), (), reader)
    return Term("matcher", word, [expectation(value, words)])


def match(matcher: Term, args: Sequence[Term], reader: Reader) -> Term:
    (value, qualifiers), name = _opened(matcher.args[0]), matcher.text
    words, start = qualifiers.split(), len(reader.trace.demands)
    if "deep" in words and name in ("equal", "equals", "eq"):
        name = "eql"
    if name == "members" and not {"include", "includes", "contain"}.isdisjoint(words):
        name = "includeMembers"
    thrown = name in _THROWS or name in _REJECTS or name.startswith("toThrowErrorMatching")
    if thrown or "rejects" in words:
        value = attempt(value, reader, denied="not" in words)
        wanted = args if thrown and "Snapshot" not in name else ()
        if "not" in words and "rejects" not in words:
            reader.trace.check(Term("runs", "", [value]))
        else:
            reader.trace.check(claims.raises(value, *wanted))
        value = Term("error", "", [value])
    if "Snapshot" in name:
        _snapshot(name, value, args, reader)
    elif not thrown:
        _check(name, value, args, reader, denied="not" in words)
    if {"resolves", "rejects", "eventually"}.intersection(words) or name in _REJECTS:
        return promises.promised(TRUE, start, reader)
    subject = claims.part(value, args[0]) if name == "property" and args else value
    return TRUE if name.startswith("to") else expectation(subject, qualifiers)


def _check(
    name: str, value: Term, args: Sequence[Term], reader: Reader, *, denied: bool, loose: bool = False
) -> None:
    claim = claims.condition(name, value, args)
    if denied and claim.op == "and" and "alledWith" in name:
        claim = claim.args[-1]
    shallow = name in ("toEqual", "eql") and bool(args) and args[0].op not in LITERALS
    leeway = Leeway.TYPES if loose else Leeway.DETAILS if shallow else Leeway.NONE
    reader.trace.check(negate(claim) if denied else claim, leeway=Leeway.NONE if denied else leeway)


def attempt(function: Term, reader: Reader, *, denied: bool) -> Term:
    """What a function that is expected to throw works out last. A failed assertion in it is an error too."""
    if function.op not in ("routine", "ref"):
        return function
    state, reader.notes[EXPECTING] = reader.trace.state, TRUE
    with reader.trace.swallowing(None if denied else reader.trace.place):
        value = promises.awaited(reader.call(function))
    reader.notes.pop(EXPECTING, None)
    reader.trace.state = state
    return reader.last if value == NONE else value


def _snapshot(name: str, value: Term, args: Sequence[Term], reader: Reader) -> None:
    texts = [each.text for each in args if each.op == "str"]
    for pattern in (each for each in args if each.op == "dict"):
        reader.trace.check(claims.condition("toMatchObject", value, [pattern]))
    if "File" in name:
        reader.trace.check(claims.condition(name, value, args))
        return
    path, *written = reader.notes.get("titles", Term("str")).text.split("\n")
    tree, expected = reader.world.tree, snapshots.value_of(texts[0]) if texts else None
    if "Inline" not in name:
        written += texts
        count = (values.whole(reader.notes.get(tuple(written), NONE)) or 0) + 1
        reader.notes[tuple(written)] = number(count)
        expected = snapshots.stored(tree, path, written, count)
        if not expected and count == 1 and any(map(titles.is_filled_in, written)):
            for each in snapshots.stored_for_rows(tree, path, written):
                reader.trace.check(compare("==", Term("snapshot"), each))
    # A runner writes a missing snapshot, whatever the value is.
    reader.trace.check(claims.equals(value, expected) if expected else Term("runs", "", [value]))


def asserted(callee: str, args: Sequence[Term], reader: Reader) -> Term:
    """A call of a method of `assert`, or of one that AVA or tape gives to a test."""
    name, start = callee.rpartition(".")[2], len(reader.trace.demands)
    name = "ok" if name == "strict" else "notIs" if name == "not" else name
    if name in ("fail", "unreachable") or not args:
        reader.trace.fail()
        return TRUE
    denial = _DENIED.fullmatch(name) if name not in claims.MATCHERS else None
    if denial:
        name = denial[1][0].lower() + denial[1][1:]
        name = _AFFIRMED.get(name, name)
    value, *rest = args
    if name in _THROWS or name in _REJECTS:
        subject = attempt(value, reader, denied=bool(denial))
        # Node takes a string for the assertion's own message.
        wanted = rest[:2] if callee.startswith("chai") else [each for each in rest[:1] if each.op != "str"]
        validators = [each for each in wanted if each.op == "routine"]
        claim = claims.raises(subject, *(each for each in wanted if each not in validators))
        reader.trace.check(Term("runs", "", [subject]) if denial else claim)
        for each in validators:
            reader.trace.check(reader.call(each, [Term("error", "", [subject])]))
        return promises.promised(TRUE, start, reader) if name in _REJECTS else TRUE
    if name == "snapshot":
        _snapshot(name, value, (), reader)
        return TRUE
    coerces = name == "equal" or (name == "deepEqual" and not callee.startswith("chai"))
    loose = coerces and "assert" in callee and ".strict" not in callee
    rest = rest[:1] if name == "property" else rest
    _check(name, value, rest, reader, denied=bool(denial), loose=loose)
    return TRUE
