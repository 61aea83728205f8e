"""How Gemini CLI and OpenCode find a piece of text that the model did not quote exactly."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

from raebyes_adapters import texts

# Gemini CLI's limits for a fuzzy match.
_SHORTEST = 10
_MOST_WORK = 4e8
_TOLERANCE = 0.1
_WEIGHT_OF_BLANKS = 0.1
_ALIKE = 0.65  # OpenCode's, for the lines between two that match
_MOST_CANDIDATES = 200  # each costs a pass over the file

Span = tuple[int, int]


def as_gemini(text: str, old: str, new: str, every: bool) -> str | None:
    """The first way that matches at all decides. The new lines take the indentation of the old."""
    result = texts.exactly(text, old, new, every)
    if old not in text:
        ways = (_trimmed_lines, _tokens, _similar_lines)
        spans = next(filter(None, (_apart(way(text, old)) for way in ways)), [])
        if len(spans) == 1 or (spans and every):
            result = _spliced(text, spans, new)
    if result is None or result.endswith("\n") == text.endswith("\n"):
        return result
    return result + "\n" if text.endswith("\n") else result[:-1]


def as_opencode(text: str, old: str, new: str, every: bool) -> str | None:
    """The first match that occurs only once is replaced, with no change to the new text."""
    for found in islice(_candidates(text, old), _MOST_CANDIDATES):
        if found and (result := texts.exactly(text, found, new, every)) is not None:
            return result
    return None


def _candidates(text: str, old: str) -> Iterator[str]:
    yield old
    whole = old.removesuffix("\n")
    for way in (_trimmed_lines, _anchored):
        yield from (text[start:end] for start, end in way(text, whole))
    if words := old.split():
        yield from re.findall(r"\s+".join(map(re.escape, words)), text)
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    yield re.sub(r"""\\([ntr'"`\\$])""", lambda found: escapes.get(found[1], found[1]), old)


def _spans(lines: list[str], blocks: Iterable[tuple[int, int]]) -> Iterator[Span]:
    """Of these blocks, each its first line and its number of lines."""
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    return ((starts[first], starts[first + count] - 1) for first, count in blocks)


def _trimmed_lines(text: str, old: str) -> Iterator[Span]:
    lines, wanted = text.removesuffix("\n").split("\n"), old.split("\n")
    return _spans(lines, ((index, len(wanted)) for index in texts.places(lines, wanted, str.strip)))


def _tokens(text: str, old: str) -> Iterator[Span]:
    if tokens := re.sub(r"[():\[\]{}<>=]", r" \g<0> ", old).split():
        pattern = r"^[ \t]*" + r"\s*".join(map(re.escape, tokens))
        yield from (found.span() for found in re.finditer(pattern, text, re.MULTILINE))


def _similar_lines(text: str, old: str) -> Iterator[Span]:
    """The closest first."""
    from rapidfuzz.distance import Levenshtein

    lines, wanted = text.removesuffix("\n").split("\n"), old.removesuffix("\n").split("\n")
    block = "\n".join(map(str.rstrip, wanted))
    if len(old) < _SHORTEST or not block or len(lines) * len(old) ** 2 > _MOST_WORK:
        return
    most, squeezed, scores = _TOLERANCE * len(block), "".join(block.split()), {}
    for index in range(len(lines) - len(wanted) + 1):
        window = "\n".join(map(str.rstrip, lines[index : index + len(wanted)]))
        letters = Levenshtein.distance("".join(window.split()), squeezed, score_cutoff=int(most))
        if letters <= most:
            scores[index] = letters + (Levenshtein.distance(window, block) - letters) * _WEIGHT_OF_BLANKS
    close = sorted((score, index) for index, score in scores.items() if score <= most)
    yield from _spans(lines, ((index, len(wanted)) for _, index in close))


def _anchored(text: str, old: str) -> Iterator[Span]:
    """Blocks that begin and end with the old piece's first and last lines, and are alike in between."""
    from rapidfuzz.distance import Levenshtein

    lines, wanted = text.split("\n"), [line.strip() for line in old.split("\n")]
    slack, blocks = max(1, len(wanted) // 4), []
    for first in texts.places(lines, wanted[:1], str.strip) if len(wanted) > 2 else ():
        have = [line.strip() for line in lines[first : first + len(wanted) + slack]]
        if wanted[-1] in have[2:] and (count := have.index(wanted[-1], 2) + 1) >= len(wanted) - slack:
            likeness = list(map(Levenshtein.normalized_similarity, have[1 : count - 1], wanted[1:-1]))
            if sum(likeness) >= _ALIKE * len(likeness):
                blocks.append((first, count))
    return _spans(lines, blocks)


def _apart(spans: Iterator[Span]) -> list[Span]:
    kept: list[Span] = []
    for start, end in spans:
        place = bisect(kept, (start, end))
        if all(end <= other or start >= last for other, last in kept[max(place - 1, 0) : place + 1]):
            kept.insert(place, (start, end))
    return kept


def _spliced(text: str, spans: list[Span], new: str) -> str:
    lines = new.split("\n")
    for start, end in reversed(spans):
        indent, own = texts.indent_of(text[start:end]), texts.indent_of(lines[0])
        moved = (line.removeprefix(own) if line.startswith(own) else line.lstrip() for line in lines)
        text = text[:start] + "\n".join(indent + each if each.strip() else "" for each in moved) + text[end:]
    return text
