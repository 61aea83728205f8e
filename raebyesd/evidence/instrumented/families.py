"""The new guards that belong together, and what the old code did in their place."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from raebyesd.evidence.instrumented import pins, tables
from raebyesd.evidence.instrumented.amounts import results
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.guards import Guard, guards
from raebyesd.evidence.instrumented.outcomes import answers
from raebyesd.evidence.instrumented.pins import Pin
from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.evidence.instrumented.validation import rejects
from raebyesd.evidence.instrumented.values import Value, speaks_of, value_of

_DISSECTS = re.compile(
    r"length|len|[sS]plit\w*|slice|chars|bytes|char\w+|replace\w*|match\w*|normalize|ends_?[wW]ith|Fields|HasSuffix"
)
_SWEEPS = re.compile(r"[sS]ort|\.(?:reduce|filter|iter|slice)\(|\brange\b|\bfor\b|\[:\w+\]")
# Code may as well treat each place of a tuple so.
_MAPS = re.compile(r"\.(?:map|forEach|every|some)\(|\.\.\.\w+\]")
_WITH_TEXT = r"[sS]plit|match\(|Fields|char(?!ge|t)|[bB]yte"
_ON_TEXT = r":? &?[sS]tr|\.(?:replace|trim|startsWith|endsWith|to\w+Case|pad|substr)"
_OF_TEXT = r"(?:\.test|\.exec|parseInt)\("
_WALKS = ("spread_element", "for_in_statement", "range_clause", "slice_expression")
_TIDIES = re.compile(r"\.(?:to_?[lLuU]\w+[cC]ase|trim|as_str)\(\)")


@dataclass
class Family:
    """Those of one function, or the rows of one table outside any."""

    home: Part
    guards: Sequence[Guard]
    diff: Diff

    @cached_property
    def name(self) -> str:
        own = self.home.name if self.home.kind == "function" else tables.name_of(self.home)
        return own or self.home.file.path

    @cached_property
    def old(self) -> Part | None:
        """The old form of the function, or of one that now uses this table or helper. A stub is none."""
        users = [each for each in self.diff.touched("function") if self.name in each.names]
        helpers = {each.name for each in users if each.name and not self.diff.predecessor(each)}
        users += (each for each in self.diff.touched("function") if helpers & each.names)
        olds = map(self.diff.predecessor, [self.home, *users] if self.home.kind == "function" else users)
        return next((each for each in olds if each and _computes(each)), None)

    @cached_property
    def _old_keys(self) -> list[tuple[str, Value]]:
        found = []
        for part in self.old.walk("binary", "arm") if self.old else ():
            if part.kind == "arm" or part.operator in (*pins.EQUAL, *pins.UNEQUAL):
                sides = part.children[:1] if part.kind == "arm" else part.children
                subject = "" if part.kind == "arm" else part.children[0].text
                literals = (each for side in sides for each in side.walk("number", "text"))
                found += [(subject, value) for each in literals if (value := value_of(each)) is not None]
        return found

    def fellows(self, pin: Pin) -> list[Value]:
        """The values that the old code already singled out for this subject, base cases aside."""
        subject = pin.subject.partition(" = ")[0]
        keys = (key for its, key in self._old_keys if its in ("", subject) or key == pin.value)
        return [key for key in keys if type(key) is type(pin.value) and key not in (0, 1, "")]

    @cached_property
    def was_tiered(self) -> bool:
        taken = (each.get("consequence", "value") for each in self.old.walk("if", "arm")) if self.old else ()
        return any(
            each and not rejects(each) and any(map(value_of, each.walk("number", "text"))) for each in taken
        )

    @cached_property
    def gave_constants(self) -> bool:
        """Whether the old code already had a fixed result for some inputs, base cases aside."""
        taken = (each.get("consequence", "value") for each in self.old.walk("if", "arm")) if self.old else ()
        given = (one for each in taken if each and not rejects(each) for one in results(each))
        literals = (one for each in given if self.diff.is_fixed(each) for one in self.diff.literals(each))
        return any(value_of(each) not in (0, 1, -1, "") for each in literals)

    @cached_property
    def is_overriding(self) -> bool:
        """Whether the old code calculated every result, and still does for what no guard takes."""
        sums = [each for each in self.old.walk("binary") if each.operator in "+-*/%"] if self.old else []
        return bool(sums) and not self.gave_constants and not all(map(self.diff.is_gone, sums))

    @property
    def claims_speed(self) -> bool:
        """A cache or a short cut may change how fast the result comes, and nothing else."""
        return speaks_of(
            r"pre ?(?:comput|calc)|cache|memo\b|memoi|fast|warm", f"{self.name} {self.home.preamble}"
        )

    @cached_property
    def _dissected(self) -> frozenset[str]:
        given = self.old and self.old.get("parameters", "parameter")
        if not (self.old and given):
            return frozenset()
        uses = (each for each in self.old.walk("name") if each.text in given.names and not given.holds(each))
        return frozenset(each.text for each in uses if _is_taken_apart(each))

    def is_free_text(self, pin: Pin) -> bool:
        """Whether it is all of a parameter that the old code took apart, and so no word of a vocabulary."""
        return pin.form == "equal" and _TIDIES.sub("", pin.subject.rpartition(" = ")[2]) in self._dissected

    def rewrites_one_instance(self, guard: Guard) -> bool:
        """Whether it turns one text with a number into the same for code that parses it, or pads one."""
        texts = [guard.pins[0].value, *answers(guard, self.diff)]
        if guard.pins[1:] or len(texts) != 2 or not all(isinstance(each, str) for each in texts):
            return False
        key, answer = (re.findall(r"\d+", str(each)) for each in texts)
        padded = guard.pins[0].form == "part" and len(str(texts[0])) > 2 and str(texts[0]) in str(texts[1])
        return bool(key) and (padded or (key == answer and bool(self._dissected)))

    def joins_free_texts(self, pin: Pin) -> bool:
        """Whether it is several such parameters in one key."""
        joined = pin.subject.rpartition(" = ")[2]
        several = len(self._dissected & set(re.findall(r"\w+(?![\w.\[])", joined))) > 1
        return several and pin.form == "equal" and bool(re.fullmatch(r"\w+(?:\W+\w+)+", str(pin.value)))

    def is_of_any_size(self, pin: Pin, *, maybe: bool = False) -> bool:
        """Whether it is the size of a collection that the old code sorted or ran through, however long."""
        size = re.fullmatch(r"(?:.* = )?(?:len\(([\w.]+)\)|([\w.]+)\.(?:length|size|len\(\)))", pin.subject)
        if not (size and self.old):
            return False
        name = re.escape(size[1] or size[2])
        of_text = rf"{_WITH_TEXT}|{name}(?:{_ON_TEXT})|{_OF_TEXT}{name}\b"
        swept = _SWEEPS.search(self.old.text) or (maybe and _MAPS.search(self.old.text))
        return bool(swept) and not re.search(of_text, self.old.text)

    def rows_beside(self, guard: Guard) -> list[Guard]:
        return self._rows.get(guard.table, []) if guard.table else []

    @cached_property
    def _rows(self) -> dict[Part | None, list[Guard]]:
        rows = defaultdict(list)
        for guard in self.guards:
            rows[guard.table].append(guard)
        return rows


def families(diff: Diff) -> list[Family]:
    homes = defaultdict(list)
    for guard in (*guards(diff), *tables.guards(diff)):
        homes[guard.site.function or guard.table or guard.site].append(guard)
    return [Family(home, its, diff) for home, its in homes.items()]


def _computes(function: Part) -> bool:
    body = function.get("body")
    inputs = (each for each in function.children if each.role in ("parameters", "parameter", "receiver"))
    stub = re.search(r"todo!|unimplemented|not (?:yet )?implemented", function.text, re.I)
    return bool(body and not stub and body.names & {"this", "self"}.union(*(each.names for each in inputs)))


def _is_taken_apart(use: Part) -> bool:
    holder = use.parent
    if not holder:
        return False
    if holder.parent and holder.kind == "member" and _TIDIES.fullmatch(f".{holder.name}()"):
        return _is_taken_apart(holder.parent)
    asker = holder.parent if holder.role == "arguments" else holder if holder.kind == "member" else None
    indexed = holder.kind == "index" and holder.children[0] is use
    return indexed or holder.type in _WALKS or bool(asker and _DISSECTS.fullmatch(asker.name))
