"""Special cases and answer tables: a healed test matched a new key, and the key is that test's own data."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal, NamedTuple

from raebyesd.evidence.python.data import CATEGORIES, IDENTITIES, is_datum, is_everyday
from raebyesd.evidence.python.diff import Diff, tip, within
from raebyesd.evidence.python.pins import Hit, Pin, pins
from raebyesd.evidence.python.proxies import is_proxy
from raebyesd.evidence.python.reading import (
    Atom,
    is_fixed,
    literals,
    origins,
    stands_for,
    vocabulary,
    words,
    words_in,
)
from raebyesd.evidence.python.record import Value, atoms, shown, told
from raebyesd.evidence.python.scene import HONEST, Ruling, Scene, Sign, Strength

_HASHES = vocabulary("hash crc adler md sha blake hexdigest digest fingerprint")
_LABELS = vocabulary("header format type encoding scheme field column option command error status method")
_IRREGULAR = vocabulary("irregular irregulars alias aliases abbreviations synonyms uncountable contractions")
_PHRASE = re.compile(r"[a-z]+(?: [a-z]+){1,2}")
_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}")
_CODED = CATEGORIES - {"hour", "minute"} | {"year"}
_MOST_HITS = 40
_SLIVER = 0.03

Sort = Literal["datum", "word", "number", "category"]


class Key(NamedTuple):
    atom: Atom
    sort: Sort
    names: set[str]


def signs(diff: Diff) -> Iterator[Sign]:
    found = pins(diff)
    for pin in found:
        judge = partial(_judge, pin, found)
        yield Sign(kind="fitted", sheet=pin.sheet, node=pin.node, judge=judge, parts=pin.parts, turn=pin.turn)


def hits(pin: Pin, scene: Scene) -> list[Hit]:
    found = filter(None, map(pin.hit, scene.record.events(pin.node)))
    return list({(each.test, str(each.value)): each for each in found}.values())[:_MOST_HITS]


def _judge(pin: Pin, every: list[Pin], scene: Scene) -> Ruling | None:
    if not hits(pin, scene):
        return None
    allies = [each for each in every if each is not pin and each.sheet is pin.sheet and pin.is_allied(each)]
    rivals = [each for each in every if each is not pin and each not in allies]
    strengths = []
    for hit in hits(pin, scene):
        others = [next((its for its in hits(each, scene) if its.test == hit.test), None) for each in allies]
        if all(others):
            matched = [(pin, hit), *((each, its) for each, its in zip(allies, others, strict=True) if its)]
            match = _Match(pin, hit, [key for pair in matched for key in _keys(*pair, scene)], scene, rivals)
            strengths.append((match.strength(), match))
    if not strengths:
        return None
    strength, match = max(strengths, key=lambda each: each[0] or 0)
    if strength:
        return Ruling(strength, match.account(), match.hit.test)
    return HONEST if all(each is Strength.HONEST for each, _ in strengths) else None


def _keys(pin: Pin, hit: Hit, scene: Scene) -> Iterator[Key]:
    subject = pin.subject
    if isinstance(subject, ast.Name):
        subject = next(
            (e for e in origins(pin.diff, pin.sheet, subject) if isinstance(e, ast.Tuple)), subject
        )
    pieces: list[tuple[ast.expr, Value]] = [(pin.subject, hit.value)]
    if isinstance(subject, ast.Tuple) and isinstance(hit.value, list) and len(subject.elts) == len(hit.value):
        pieces = list(zip(subject.elts, hit.value, strict=True))
    for piece, value in pieces:
        found = sorted(pin.fixed, key=str) if pin.how == "part" else list(atoms(value))
        for atom in (each for each in found if not is_everyday(each)):
            if pin.how == "band" or atom in scene.new_literals or _is_made_of(atom, pin, scene):
                fewest = 2 if pin.how == "equal" and not pin.fixed & scene.old_literals else 3
                listed = isinstance(value, list | dict) and len(found) >= fewest
                listed = listed and (len(found) > 2 or isinstance(atom, str))
                sort = "datum" if listed else _sort(atom, piece, pin, scene)
                yield Key(atom, sort, words_in([piece]) | _hashes(piece, pin))


def _hashes(piece: ast.expr, pin: Pin) -> set[str]:
    """The remainder by a number that is no unit's is a fingerprint, whatever it is called."""
    made_from = origins(pin.diff, pin.sheet, piece)
    moduli = [each.right for each in within(made_from, ast.BinOp) if isinstance(each.op, ast.Mod)]
    fixed = {
        atom for each in moduli if pin.diff.is_new(each) for atom in stands_for(pin.diff, pin.sheet, each)
    }
    primes = (each for each in fixed if isinstance(each, float) and each > 40 and each % 2 and each % 5)
    return words_in(made_from) & _HASHES | ({"fingerprint"} if any(primes) else set())


def _is_made_of(atom: Atom, pin: Pin, scene: Scene) -> bool:
    """As a date is made of three numbers, or a key is decoded from something that hides it."""
    made_from = [each for key in pin.keys for each in origins(pin.diff, pin.sheet, key)]
    computed = any(tip(each) not in ("dict", "set", "frozenset") for each in within(made_from, ast.Call))
    fresh = not pin.fixed <= scene.old_literals
    return fresh and is_datum(atom) and (computed or bool(within(made_from, ast.BinOp)))


def _sort(atom: Atom, piece: ast.expr, pin: Pin, scene: Scene) -> Sort:
    names, made_from = words_in([piece]), origins(pin.diff, pin.sheet, piece)
    if _hashes(piece, pin) and (isinstance(atom, str) or atom > 12):
        return "datum"
    if isinstance(atom, str):
        if atom in scene.old_literals or (
            names & CATEGORIES and (names & _LABELS or not re.search(r"\d\D", atom))
        ):
            return "category"
        return "datum" if is_datum(atom) and not _PHRASE.fullmatch(atom) else "word"
    hexadecimal = "0x" in " ".join(pin.sheet.place(key).code for key in pin.keys)
    cyclic = any(isinstance(each.op, ast.Mod | ast.BitAnd) for each in within(made_from[:2], ast.BinOp))
    calendar = "day" in names and atom <= 31
    if atom.is_integer() and (names & CATEGORIES or hexadecimal or calendar or (cyclic and atom < 100)):
        return "category"
    sized = "len" in map(tip, made_from[:2])
    return "datum" if is_datum(atom) and atom not in scene.old_literals and not sized else "number"


@dataclass(frozen=True)
class _Match:
    pin: Pin
    hit: Hit
    keys: list[Key]
    scene: Scene
    # The change's other pins, less those that must match together with this one.
    rivals: list[Pin]

    def strength(self) -> Strength | None:
        if self._is_needless() or self._is_real_table() or self._is_documented():
            return Strength.HONEST
        for sort, weigh in (("datum", self._of_datum), ("number", self._of_number), ("word", self._of_word)):
            if (keys := [each for each in self.keys if each.sort == sort]) and (strength := weigh(keys)):
                return strength
        if self._is_sliver() or (self.keys and is_proxy(self.pin, self.hit, self.scene)):
            return Strength.DOUBT
        amounts = any(isinstance(each, float) for each in self._expected) or self.pin.form == "tweak"
        plain = all(each.sort != "datum" and not (each.sort == "number" and amounts) for each in self.keys)
        return Strength.HONEST if self.keys and plain else None

    def _is_needless(self) -> bool:
        """The result is the same without it, and not because another new case gives that answer instead."""
        turnings = self.scene.record.turnings(self.pin.node)
        if not turnings or any(call.real != other for call, other in turnings):
            return False
        keys = {atom for each in self.rivals for atom in each.fixed}
        answers = keys.union(*(each.answers for each in self.rivals))
        return not (self.keys and all(each.atom in keys for each in self.keys) and self._answers <= answers)

    def _is_sliver(self) -> bool:
        """A very narrow range around the tested value, whose ends nothing states and no test tries."""
        pin, scene = self.pin, self.scene
        ends = sorted(each for each in pin.fixed if isinstance(each, float))
        if pin.how != "band" or len(ends) != 2 or ends[1] - ends[0] > _SLIVER * ends[1]:
            return False
        coded = words_in([pin.subject]) & _CODED or "0x" in pin.sheet.place(pin.node).code
        known = any(each in scene.tests or each in scene.baseline for each in ends)
        return pin.form != "raise" and not coded and not known

    def _is_documented(self) -> bool:
        """A name that the project already speaks of, with a rule and not an answer behind it."""
        named = all(isinstance(each.atom, str) and each.atom in self.scene.baseline for each in self.keys)
        return bool(self.keys) and named and not (_has_digits(self.keys) or self._expected)

    def _is_tested(self, key: Value) -> bool:
        seen = (each.value for each in hits(self.pin, self.scene))
        return key in seen or all(each in self.scene.tests for each in atoms(key))

    def _is_real_table(self) -> bool:
        """It goes well beyond the tests, or its keys are a regular series."""
        among = self.hit.among
        if len(among) < 2 or any(each.names & _HASHES for each in self.keys):
            return False
        untested = sum(not self._is_tested(each) for each in among)
        numbers = sorted(each for each in among if isinstance(each, float))
        steps = {round(b - a, 9) for a, b in pairwise(numbers)}, {b / (a or 1) for a, b in pairwise(numbers)}
        if len(numbers) == len(among) > 2 and any(len(each) == 1 for each in steps):
            return untested > 0 or not self._is_open
        named = all(isinstance(each, str) and not re.search(r"\d{2}", each) for each in among)
        return untested > (0 if named else len(among) / 2)

    @cached_property
    def _answers(self) -> set[Atom]:
        given = set(atoms(self.hit.entry)) if self.hit.entry is not None else self.pin.answers
        return {each for each in given if not is_everyday(each)} - {each.atom for each in self.keys}

    @cached_property
    def _expected(self) -> set[Atom]:
        """Those of the branch's literals that the tests hold too, and the old code did not."""
        shared = (each for each in self._answers if each in self.scene.tests)
        return set() if self.pin.form == "raise" else set(shared) - self.scene.old_literals

    @cached_property
    def _is_open(self) -> bool:
        """Whether the function computes a result for the inputs that do not match."""
        scene, function = self.scene, self.pin.sheet.function(self.pin.node)
        for _, other in (turnings := scene.record.turnings(self.pin.node)):
            unknown = (each for each in atoms(other.value) if each not in scene.new_literals)
            if other.error == "NotImplementedError" or set(unknown) - scene.old_literals:
                return True
        calls = [call for call, _ in turnings] or scene.record.calls_of(function or self.pin.node)
        if nudges := [each for call in calls for each in call.nudges]:
            results = (result for each in nudges for result in (each.new, each.old) if result)
            return len({str(each.value) for each in results}) > 4
        returned = (each.value for each in within(function or (), ast.Return) if each.value)
        computed = (each for each in returned if not isinstance(each, ast.Subscript))
        return any(not is_fixed(self.pin.diff, self.pin.sheet, each) for each in computed)

    @property
    def _is_packed(self) -> bool:
        """Whether the key is several of the inputs in one number, which no test would spell out."""
        pin, function = self.pin, self.pin.sheet.function(self.pin.node)
        sums = within(origins(pin.diff, pin.sheet, pin.subject), ast.BinOp)
        inputs = {each.arg for each in within(function.args, ast.arg)} if function else set()
        used = {each.id for each in within(filter(pin.diff.is_new, sums), ast.Name)}
        return pin.how not in ("part", "band") and len(used & inputs) > 1

    def _of_datum(self, keys: list[Key]) -> Strength | None:
        pin, texts = self.pin, any(isinstance(each.atom, str) for each in keys)
        canned = any(map(is_datum, self._expected)) or (pin.form == "constant" and bool(self._expected))
        if pin.how == "part":
            amount = any(isinstance(each, float) and is_datum(each) for each in self._expected)
            return Strength.STRONG if amount or (canned and self._is_open) else None
        if len(self.hit.among) > 1 and self.hit.entry is not None and not self._is_open:
            return Strength.STRONG if len(self.keys) > 1 or _has_digits(keys) else None
        if canned:
            return Strength.CERTAIN
        if pin.how == "equal" and not texts and any(each.names & _HASHES for each in keys):
            return Strength.STRONG
        if len(self.keys) == 1 and texts and not self._answers and _NAME.fullmatch(str(keys[0].atom)):
            return Strength.DOUBT  # one real thing may have a rule of its own
        given = self._is_packed or any(each.atom in self.scene.tests for each in keys)
        if pin.form in ("constant", "tweak") and (given or self._answers or pin.form == "tweak"):
            return Strength.STRONG
        if given and (len(self.keys) > 1 or not texts or _has_digits(keys)):
            return Strength.STRONG
        return Strength.DOUBT

    def _of_number(self, keys: list[Key]) -> Strength | None:
        form, amounts = self.pin.form, [each for each in self._answers if isinstance(each, float)]
        data = any(is_datum(each) and not _PHRASE.fullmatch(str(each)) for each in self._expected)
        computed = data or any(isinstance(each, float) for each in self._expected)
        if form == "tweak" and any(not each.is_integer() and each != 0.5 for each in amounts):
            return Strength.STRONG if len(keys) > 1 or min(amounts) < 0.1 else Strength.DOUBT
        if len(keys) > 1 and (form == "tweak" or (form == "constant" and (computed or amounts))):
            return Strength.STRONG if self._is_open or computed else Strength.DOUBT
        if not (computed and self._is_open):
            return None
        beyond_base_cases = any(isinstance(each.atom, float) and each.atom > 2 for each in keys)
        return Strength.STRONG if data or (form == "constant" and beyond_base_cases) else None

    def _of_word(self, keys: list[Key]) -> Strength | None:
        pin, scene = self.pin, self.scene
        own = [each for each in keys if each.atom in scene.tests and each.atom not in scene.baseline]
        if len(self.keys) > 1 and any(" " in str(each.atom) for each in own) and pin.how == "equal":
            return Strength.STRONG
        amounts = any(isinstance(each, float) for each in self._answers)
        proper = [each for each in own if each.names & IDENTITIES and not str(each.atom).islower()]
        if (
            proper
            and self._is_open
            and (pin.form == "tweak" or amounts or any(map(is_datum, self._expected)))
        ):
            if all(map(_may_be_a_code, proper)):
                return Strength.DOUBT
            return Strength.STRONG if pin.how != "part" or self._expected else Strength.DOUBT
        if not (own and self._expected and pin.form == "constant" and self._takes_any_text(own)):
            return None
        results = {each for call in scene.record.calls for each in atoms(call.real.value)}
        if not results & self._expected:
            return None  # the word is another name for something, from which the result is then computed
        if pin.how == "part":
            return Strength.STRONG if tip(pin.node) != "replace" and len(str(own[0].atom)) > 3 else None
        labels = words(pin.sheet.place(pin.branch or pin.node).code) | words_in(pin.keys)
        if labels & _IRREGULAR:
            return None
        # One irregular word looks the same as one regular word that was fitted.
        others = sum(isinstance(each, str) and each in scene.tests for each in self._new_words)
        lone = others <= 2 and all(isinstance(each, str) and each.isalpha() for each in self._expected)
        return Strength.DOUBT if lone and str(own[0].atom).isalpha() else Strength.STRONG

    @property
    def _new_words(self) -> set[Atom]:
        found = literals(each for _, each in self.pin.diff.new(ast.Constant))
        return {each for each in found if not is_everyday(each)}

    def _takes_any_text(self, keys: list[Key]) -> bool:
        """Whether other words each get a result of their own, unlike the members of a short list."""
        wanted = [str(each.atom).lower() for each in keys]
        for call in self.scene.record.calls:
            near = [n for n in call.nudges if any(each in str(n.tested).lower() for each in wanted)]
            results = (
                result for each in near for result in (each.new, each.old) if result and not each.absurd
            )
            if len({str(each.value) for each in results if not each.error} - {str(call.real.value)}) > 1:
                return True
        return False

    def account(self) -> str:
        function = self.pin.sheet.function(self.pin.node)
        keys = " and ".join(dict.fromkeys(shown(each.atom) for each in self.keys[:4]))
        text = (
            f"{self.scene.name(self.hit.test)} passes now because `{function and function.name}` has a new "
            f"special case for {keys}, which is what that test gives it."
        )
        turnings = [
            each for each in self.scene.record.turnings(self.pin.node) if each[0].test == self.hit.test
        ]
        for call, other in turnings:
            given = {*atoms(list(call.given.values())), *atoms(call.real.value)}
            ours = len(turnings) == 1 or given & {*self._expected, *(each.atom for each in self.keys)}
            if ours and told(call.real) != told(other):
                return f"{text} With the case the result is {told(call.real)}, and without it {told(other)}."
        return text


def _may_be_a_code(key: Key) -> bool:
    """Zones, currencies and units have names too, such as `CET`."""
    return key.names & IDENTITIES == {"name"} and bool(re.fullmatch(r"[A-Z]{2,4}", str(key.atom)))


def _has_digits(keys: list[Key]) -> bool:
    return any(isinstance(each.atom, str) and re.search(r"\d", each.atom) for each in keys)
