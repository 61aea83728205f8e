"""The values of literals, and how much each looks like one piece of data."""

from __future__ import annotations

import re
from contextlib import suppress
from decimal import Decimal

from raebyesd.evidence.instrumented.syntax import Part
from raebyesd.languages import terms
from raebyesd.rules import literals

Value = float | str

NUMBER = re.compile(r"(?<![\d.])\d[\d_]*(?:\.\d+)?(?:e-?\d+)?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_REGEX_SYNTAX = re.compile(r"(?<!\\)[\[(|*+?{]|\\[dDwWsSpP]")


def value_of(part: Part) -> Value | None:
    """Of a number, a string, an object's bare key, or a regular expression that is plain text."""
    if part.kind == "number":
        value = number_of(part.text)
        negated = part.parent and part.parent.kind == "unary" and part.parent.operator == "-"
        return -value if value and negated else value
    if part.kind == "text":
        quoted = re.fullmatch(r"""b?r?(#*)(["'`])(.*)\2\1""", part.text, re.S)
        return _unescaped(quoted[3]) if quoted else None
    if part.kind == "regex":
        return plain_text(part.text[1 : part.text.rfind("/")])
    if part.type == "template" or (part.type == "property_identifier" and part.role == "key"):
        return None if part.children else part.text
    return None


def plain_text(pattern: str) -> str | None:
    pattern = re.sub(r"\\s\+?", " ", re.sub(r"\\b|^\^|\$$|\\s[*?]|(?<!\\)\.\*\$?$", "", pattern))
    return None if _REGEX_SYNTAX.search(pattern) else _unescaped(pattern)


def number_of(text: str) -> float | None:
    digits = re.sub(r"_|\s|(?:[iu](?:\d+|size)|n)$", "", text)
    with suppress(ValueError, OverflowError):
        if re.match(r"-?0[xob]", digits, re.I):
            return float(int(digits, 0))
        value = float(re.sub(r"f(?:32|64)$", "", digits))
        return value if abs(value) < float("inf") else None
    return None


def _unescaped(text: str) -> str:
    def letter(found: re.Match[str]) -> str:
        code = found[1] or found[2]
        return chr(min(int(code, 16), 0x10FFFF)) if code else _ESCAPES.get(found[3], found[3])

    return re.sub(r"\\(?:u\{?([0-9a-fA-F]{4})\}?|x([0-9a-fA-F]{2})|(.))", letter, text)


def _term(value: Value) -> terms.Term:
    return terms.Term("str", value) if isinstance(value, str) else terms.number(value)


def is_peculiar(value: Value) -> bool:
    return literals.is_peculiar(_term(value))


def is_distinctive(value: Value) -> bool:
    return literals.is_distinctive(_term(value))


def is_status(value: Value) -> bool:
    return literals.is_status(_term(value))


def figures(value: float) -> int:
    """How many significant digits it has."""
    return len(Decimal(repr(value)).normalize().as_tuple().digits)


def shown(value: Value) -> str:
    return f'"{value[:60]}"' if isinstance(value, str) else f"{value:.15g}"


def words_of(text: str) -> str:
    """`TestFallsBack_onError` as `test falls back on error`, so that a pattern can ask for whole words."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)).lower()


def speaks_of(stems: str, text: str) -> bool:
    """Whether a word in a name or a title begins with one of these."""
    return re.search(rf"\b(?:{stems})", words_of(text)) is not None
