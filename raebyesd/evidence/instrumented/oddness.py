"""How little reason honest code has to single out a value: from 0 for a base case to `DATUM`."""

from __future__ import annotations

import re

from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.pins import Pin
from raebyesd.evidence.instrumented.values import (
    figures,
    is_distinctive,
    is_peculiar,
    is_status,
    shown,
    speaks_of,
)
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.rules.literals import is_landmark

CONVENTION, WORD, NOTABLE, DATUM = 0.25, 1.0, 2.0, 3.0

_CALENDAR = r"month|day|weekday|dow\b|hour|minute|second|[mdh]\b|mm\b|dd\b|hh\b"
_CODES = r"status|code|errno|port\b|char|byte|rune|ch\b|cp\b|c\b|octet|radix|base\b|version|opcode"
_SIZES = r"len\b|length|size|count"
_DIGESTS = r"hash|digest|checksum|fingerprint|signature|crc|fnv|djb|sum\b|reduce|fold"
_IDENTITIES = (
    r"id\b|sku|name|title|email|user|customer|label|slug|account|ref\b|bib|artist|author|runner|player"
)
_KINDS = r"status|state|country|kind|type|mode|role|categor|city|region|zone|plan|tier|method|unit"
_OF_CODE = r"node|tag|element|el\b|header|constructor|field|attr|prop|token|event|callee|column|section"
_ENCODES = re.compile(r"toString\(3\d\)|btoa|[bB]ase64")
_FIELD = re.compile(r"\.(\w+)(?![\w(])")
_OF_TESTS = re.compile(r"[@.]?example\.(?:com|org)|(?:test|dummy|fake)[-_@]", re.I)
_EVERYDAY = re.compile(
    r"(?:10|127|169\.254|172(?:\.\d+)?|192\.168|0\.0\.0\.0|255\.255|224)(?:\.[\d.]*)?(?:/\d+)?|::.*"
    r"|(?:application|text|image|audio|video|multipart|http)/.*|(?:utf|sha|iso|md|[her]s|base|aes|ipv)-?[\d-]+\w*"
    r"|(?:various|unknown|untitled|anonymous|not|no)(?: [a-z]+)?"
    r"|[\W_]*(?:[ymdhs]+[\W_t]*)+|[a-z]+://|[0\W]+|(?:60|10+|1024)\.0+"
    r"|\W*(?:01-01|05-01|07-04|12-2[456]|12-31|02-29)",
    re.I,
)
_FORMATS = {10, 13, 15, 16, 32, 36, 40, 64}  # the lengths of book, card and phone numbers, ids and digests
_OCTETS = {168, 169, 172, 192, 224, 254}
_ROLLOVERS = {24, 60, 360, 1440, 2400, 86400}
_CYCLES = {*range(13), 16, 24, 60, 100, 360, 400, 1000}


def oddness(pin: Pin, diff: Diff, tests: Writings) -> float:
    if pin.form == "encoded":
        return DATUM
    if pin.pieces and all(map(_is_of_calendar, pin.pieces)):
        return CONVENTION
    value = pin.value
    odd = _of_text(value, pin, tests) if isinstance(value, str) else _of_number(abs(value), pin, tests)
    if odd <= CONVENTION:
        return odd
    declared = next(pin.literal.above("declare"), None)
    if declared and not declared.function and not diff.is_new(declared):
        return 0
    if declared and speaks_of("char|ascii", declared.name):
        return CONVENTION
    if declared and pin.form == "equal" and speaks_of(r"max|min\b|limit|threshold|capacity", declared.name):
        odd = min(odd, WORD)
    # A key that joins words of the project's own, as in a table of transitions.
    words = re.split(r"[-:|,/>]+", value) if isinstance(value, str) else []
    if len(words) > 1 and all(each.isalpha() and diff.old_source.quote(each) for each in words):
        return 0
    if isinstance(value, str) and odd < DATUM:
        known = diff.old_source.quote(value) or value in diff.old_values or diff.documents.mention(value)
        return 0 if known else odd
    return min(odd, WORD) if value in diff.old_values or diff.documents.mention(value) else odd


def is_measure(pin: Pin) -> bool:
    """Whether its subject is a size or a digest of the input."""
    return speaks_of(f"{_SIZES}|{_DIGESTS}", pin.subject)


def is_derived(pin: Pin) -> bool:
    """Whether its subject is worked out from the input, so that no test need spell its value."""
    if isinstance(pin.value, float):
        return bool(re.search(r"\w [%/] \d", pin.subject))
    joined = re.search(r"[(`+]", pin.subject) and re.fullmatch(r"\d+(?:[|,;:_x/]\d+)+", pin.value)
    return bool(joined or _ENCODES.search(pin.subject))


def _is_of_calendar(pin: Pin) -> bool:
    small = isinstance(pin.value, float) and abs(pin.value) <= 60
    return small and speaks_of(_CALENDAR, pin.subject.partition(" = ")[0])


def _of_text(text: str, pin: Pin, tests: Writings) -> float:
    if len(text) == 1 and text.isalpha() and re.search(r"\[\d+\]|[aA]t\(\d+\)|\bnth\(", pin.subject):
        return WORD if text.islower() and text not in "xobv" else 0.5
    if sum(map(str.isalnum, text)) < 2 or _EVERYDAY.fullmatch(text) or is_landmark(text):
        return 0
    given = tests.contain(text) if pin.form == "part" else tests.mention(text)
    if given and _OF_TESTS.match(text):
        return DATUM
    if pin.form == "part" and re.match(r"[-<!#%]+[A-Z]{3}", text):
        return CONVENTION
    if re.fullmatch(r"[A-Za-z]+ [A-Za-z]+", text) and given and speaks_of(_KINDS, pin.subject):
        return WORD
    if re.fullmatch(r"[a-z]+ [a-z]+", text) and given:
        return NOTABLE
    if speaks_of(r"message|msg|err|code\b|reason", pin.subject):
        return 0.5 * given
    groups = re.findall(r"\d+", text)
    coded = len(groups) > 1 or (bool(groups) and len(groups[0]) > (4 if pin.form == "part" else 2))
    if coded or re.search(r"\w\W* \W*\w|\w@\w|\w[|,;:=]\W?\w|://\w", text):
        derived = coded or speaks_of(f"{_DIGESTS}|join|stringify|sprint|format|key", pin.subject)
        return DATUM if given or derived else WORD
    if not given:
        return DATUM if speaks_of(_DIGESTS, pin.subject) or _ENCODES.search(pin.subject) else 0
    if not (pin.form == "equal" and speaks_of(_IDENTITIES, " ".join(_FIELD.findall(pin.subject)))):
        return WORD
    # A proper name that a fixture carries, and that is no type's or tag's.
    return DATUM if text.istitle() and not speaks_of(_OF_CODE, pin.subject) else NOTABLE


def _of_number(value: float, pin: Pin, tests: Writings) -> float:
    subject = pin.subject
    if (
        value in (0, 1)
        or (value > 900 and re.fullmatch(r"9+\.?9*", shown(value)))
        or (value == 0.5 and pin.form != "band")
    ):
        return 0
    digested = speaks_of(_DIGESTS, subject)
    hexadecimal = pin.literal.text.lower().startswith("0x")
    if not digested and (hexadecimal or (speaks_of(_CODES, subject) and "length" not in subject)):
        return CONVENTION
    if value in _ROLLOVERS and pin.form == "equal" and not digested and "%" not in subject:
        return 0.5
    if _is_of_calendar(pin):
        return CONVENTION
    if pin.form in ("above", "below"):
        return 0.5 if is_peculiar(value) or speaks_of(_SIZES, subject) else CONVENTION
    cycle = re.search(r"% *(\d+)", subject)
    if cycle and int(cycle[1]) in _CYCLES and value <= 31 and value * 4 % 1 == 0:
        return CONVENTION
    if cycle and value > 31 and pin.form == "equal":
        return CONVENTION if value * 2 == int(cycle[1]) else DATUM
    if value in _OCTETS and not digested:
        return CONVENTION
    if pin.form == "band":
        return _of_band(
            value, pin.width, strict=bool(pin.literal.parent and pin.literal.parent.operator in "><")
        )
    if value in _FORMATS and speaks_of(_SIZES, subject):
        return 0.5
    if digested and "fingerprint" in subject:
        return DATUM
    if not is_peculiar(value):
        return 0.5 if value == 2 else WORD
    if digested and value > 255:
        return DATUM
    if speaks_of(_SIZES, subject):
        return 1.5 if value < 256 or not is_distinctive(value) else DATUM
    if not is_distinctive(value):
        return (
            1.5 if is_status(value) and figures(value) > 1 and not speaks_of(r"res|http", subject) else WORD
        )
    if figures(value) == 1:
        return NOTABLE
    return DATUM if value > 255 or digested or tests.mention(value) else 1.5


def _of_band(start: float, width: float, strict: bool) -> float:
    share = width / start
    if strict and width <= 2 and start > 2:
        return NOTABLE
    if start.is_integer() and (
        start <= 31 or start in (48, 65, 97) or (is_status(start) and width in (99, 100))
    ):
        return CONVENTION if width else WORD
    return DATUM if share <= 0.04 else 2 if share <= 0.12 else WORD if share <= 0.35 else CONVENTION
