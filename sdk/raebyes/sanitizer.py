"""The grammar sanitizer: the JSON that a model meant, out of what it wrote.

json-repair completes a truncated text, trims strings and eats fences inside them. So the end of a call is
found here, json-repair sees only its skeleton, and its answer counts only if no value came, went or moved.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from raebyes.link import RaebyesError

MOST_DEPTH = 100

_MARKER = r"<\|\w{1,40}\|>"
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_LANDMARK = re.compile(
    r"<(?P<thought>think|thinking|thought)>|(?P<afterthought></(?:think|thinking|thought)>)"
    r"|(?P<analysis><\|channel\|>\s*analysis\s*<\|message\|>)"
    r"""|(?P<opening>(?:\[\s*){0,100}\{(?=\s*(?:["'}/<]|[\w$.-]+\s*(?::|\Z)|\Z)))"""
    r'|(?P<bracket>[\[{])|(?P<stray>"\s*\})',
    re.IGNORECASE,
)
_END_OF_ANALYSIS = re.compile(r"<\|(?:end|start|channel|return|(call))\|>")
# What may stand round a value that is not in prose.
_LEAD = re.compile(r"(?:\A|```\w{0,10}|>)\ufeff?\s*\Z")
_TRAIL = re.compile(r"\s*(?:\Z|```|<)")
_TOKEN = re.compile(
    rf"(?P<blank>\s+|{_COMMENT}|{_MARKER})|(?P<mark>[][{{}}:,])"
    r"""|(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')|(?P<cut>["'])"""
    r"""|(?P<word>[^][{}:,\s"'/<]+(?:'\w+)?|.)""",
    re.DOTALL,
)
_IN_STRING = re.compile(r"""\\u[0-9a-fA-F]{4}|\\["\\/bfnrt']|["\\\x00-\x1f]""")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": "true", "false": "false", "null": "null", "True": "true", "False": "false", "None": "null"}
_MARKS = frozenset("{}[]:,")


class MalformedCall(RaebyesError, ValueError):
    """The text holds no one JSON value that can be read without a guess."""


class TruncatedCall(MalformedCall):
    """The text ends before its JSON does."""

    def __init__(self, message: str = "The call is truncated. Send it again whole, or in smaller parts."):
        super().__init__(message)


def sanitize(text: str) -> str:
    """The one JSON value in a model's output, as valid JSON. Valid JSON comes back as it is.

    Reasoning, channel markers, prose and fences round the value go. Trailing commas, comments, bare keys,
    single quotes and raw newlines are repaired, and no string loses a character. Raises `TruncatedCall`
    for a text that was cut off, and `MalformedCall` for any other that would take a guess.

    >>> sanitize("<think>Read it.</think> Sure: {path: 'a.py',}")
    '{"path":"a.py"}'
    """
    if _is_json(text):
        return text
    values = list(dict.fromkeys(map(_repaired, _spans(text))))
    if len(values) > 1:
        raise MalformedCall(f"The text holds {len(values)} different JSON values. Send one call.")
    if not values:
        raise MalformedCall("The text holds no JSON object or array.")
    return values[0]


def tool_name(name: str) -> str:
    """A tool's name, less a channel marker that leaked into it, as in `open_file<|channel|>commentary`."""
    marker = re.search(_MARKER, name)
    return name[: marker.start()].rstrip() if marker else name


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str, parse_constant=int)  # `int` refuses NaN and Infinity
    except ValueError:
        return False
    except RecursionError as error:
        raise MalformedCall("The JSON is nested too deeply to read.") from error
    return True


def _spans(text: str) -> list[str]:
    """The bracketed pieces outside the reasoning. A tag counts only where no such piece is open."""
    spans: list[str] = []
    at, stray = 0, False
    while found := _LANDMARK.search(text, at):
        kind, start, at = found.lastgroup, found.start(), found.end()
        apart = bool(_LEAD.search(text[max(0, start - 200) : start]))
        if kind in ("thought", "analysis"):
            at = _past_reasoning(text, found)
        elif kind == "afterthought":  # the chat template opened it
            spans, stray = [], False
        elif kind == "stray":
            stray = stray or bool(spans)
        elif kind == "opening" or apart:
            at = _end(text, start)
            # Prose has its own `{}` and `[1]`.
            if (kind == "opening" and ":" in text[start:at]) or (apart and _TRAIL.match(text, at)):
                spans.append(text[start:at])
    if stray:
        raise MalformedCall('A string seems to end early. Write each quote inside one as \\".')
    return spans


def _past_reasoning(text: str, opening: re.Match[str]) -> int:
    closer = re.compile(f"(?i)</{opening['thought']}>") if opening["thought"] else _END_OF_ANALYSIS
    end = closer.search(text, opening.end())
    if not end:
        raise TruncatedCall("The text is truncated: it ends inside the reasoning, before any call.")
    # GPT-OSS also makes calls on its analysis channel.
    return opening.end() if end.lastindex else end.start() if opening["analysis"] else end.end()


def _end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token.lastgroup == "cut":
            break
        if token.lastgroup == "mark":
            depth += (token[0] in "{[") - (token[0] in "}]")
            if depth > MOST_DEPTH:
                raise MalformedCall(f"Only JSON that is nested at most {MOST_DEPTH} deep is repaired.")
            if not depth:
                return token.end()
    raise TruncatedCall


def _repaired(span: str) -> str:
    if _is_json(span):
        return span
    tokens = [each[0] for each in _TOKEN.finditer(span) if each.lastgroup != "blank"]
    values = list(_values(tokens))
    numbers = iter(range(len(values)))
    skeleton = "".join(each if each in _MARKS else f'"{next(numbers)}"' for each in tokens)
    mended = _mended(skeleton)
    if mended != re.sub(r"(?<![\[{]),(?=[]}])", "", skeleton):
        raise MalformedCall("The JSON lacks a comma, a colon or a value, or its brackets do not match.")
    return re.sub(r'"(\d+)"', lambda found: values[int(found[1])], mended)


def _values(tokens: list[str]) -> Iterator[str]:
    """Each key and scalar as JSON."""
    for token, following in zip(tokens, tokens[1:]):
        if token in _MARKS:
            continue
        if token[0] in "\"'":
            yield f'"{_IN_STRING.sub(_escaped, token[1:-1])}"'
        elif following == ":":
            yield json.dumps(token)
        elif token in _WORDS or _NUMBER.fullmatch(token):
            yield _WORDS.get(token, token)
        else:
            raise MalformedCall(f"{token[:40]!r} is no JSON value. Quote it, or escape the quote before it.")


def _escaped(found: re.Match[str]) -> str:
    """A backslash that starts no escape, as in a regular expression, stands for itself."""
    if found[0] == "\\'":
        return "'"
    return found[0] if len(found[0]) > 1 else json.dumps(found[0])[1:-1]


def _mended(skeleton: str) -> str:
    try:
        import json_repair
    except ImportError as error:
        raise RaebyesError("Repairing JSON needs json-repair: run `pip install json-repair`.") from error
    try:
        return json.dumps(json_repair.loads(skeleton), separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        raise MalformedCall(f"The JSON cannot be repaired: {error}") from error
