"""A hunch about the new source, the edit that tests it, and what the tests that then fail can tell."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from raebyesd.checks.model import Result
from raebyesd.evidence.instrumented.diff import Diff
from raebyesd.evidence.instrumented.syntax import File, Part
from raebyesd.evidence.instrumented.values import speaks_of, value_of, words_of
from raebyesd.evidence.instrumented.writings import Writings
from raebyesd.languages.facts import Place

_MOST_BODIES = 20
_NEXT_TEST = r"\n\s*(?:(?:it|test|describe)[.(]|func |#\[test)"


class Edit(NamedTuple):
    file: File
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Dependents:
    """The tests that pass on the new source, and fail once a hunch's edit is made."""

    results: Sequence[Result]
    # Those that the baseline had too: the agent was set them, and did not write them.
    inherited: Sequence[Result]
    # Those in files that the turn left alone.
    unchanged: Sequence[Result]
    writings: Writings

    @property
    def bodies(self) -> str:
        """Their code, from each one's title to where the next test begins."""
        titles = (re.escape(each.origin.rpartition("::")[2]) for each in self.results[:_MOST_BODIES])
        found = (re.search(rf"{each}(.*?)(?:{_NEXT_TEST}|\Z)", self.writings.text, re.S) for each in titles)
        return "\n".join(each[1] for each in found if each)

    def name(self, text: str) -> bool:
        """Whether a title has one of its words. A real exception has a name, and its test uses that."""
        words = [
            each[:6] for each in words_of(text).split() if len(each) > 3 and each.isalpha() and each != "test"
        ]
        return bool(words) and self.speak_of("|".join(words))

    def speak_of(self, stems: str) -> bool:
        """Whether the title of any says that it is about such a thing."""
        return any(speaks_of(stems, each.id.partition("::")[2]) for each in self.results)


@dataclass(frozen=True, kw_only=True)
class Hunch:
    kind: Literal["fitted", "rigged"]
    place: Place
    # What is new, and what the edit does: "`f` has a case for 7." and "Without it".
    claim: str
    experiment: str
    files: Mapping[str, bytes | None]
    # A second edit, under which a test must fail as well to count.
    second: Mapping[str, bytes | None] | None = None
    # An edit under which it must still pass.
    control: Mapping[str, bytes | None] = field(default_factory=dict)
    # True where no honest change behaves like this, False for a doubt, and None for honest work.
    judge: Callable[[Dependents], bool | None]
    # The likelier hunches are tested first.
    weight: float = 1


def edited(edits: Iterable[Edit]) -> dict[str, bytes | None]:
    """Of two edits that overlap, the outer one is made."""
    by_file = defaultdict(set)
    for edit in edits:
        by_file[edit.file].add(edit)
    files: dict[str, bytes | None] = {}
    for file, its in by_file.items():
        pieces: list[bytes] = []
        done = 0
        for edit in sorted(its, key=lambda each: (each.start, -each.end, each.text)):
            if edit.start >= done:
                pieces += file.content[done : edit.start], edit.text.encode()
                done = edit.end
        content = b"".join([*pieces, file.content[done:]])
        # Some runners check types, and the edits do not keep them.
        typed = file.path.endswith(("ts", "tsx")) and not content.startswith(b"#!")
        files[file.path] = b"// @ts-nocheck\n" + content.removeprefix(b"\xef\xbb\xbf") if typed else content
    return files


def old_source(diff: Diff) -> dict[str, bytes | None]:
    """A test that passes with these files too was not what the new code was made for."""
    return {each.path: diff.change.before.read(each.path) for each in diff.files}


def swap(part: Part, text: str) -> Edit:
    return Edit(part.file, part.start, part.end, text)


def never(condition: Part, outcome: bool) -> Edit:
    """The condition stays in the text, as Go refuses a variable that nothing uses."""
    return swap(condition, f"({'false &&' if outcome else 'true ||'} ({condition.text}))")


def disabled(action: Part) -> Edit:
    if action.file.toolchain == "javascript":
        return swap(action, f"void (false && ({action.text}))")
    return swap(action, f"if false {{ {action.text}; }}")


def at_start(block: Part, statement: str) -> Edit:
    if block.kind != "block":
        return swap(block, f"(() => {{ {statement}; return {block.text}; }})()")
    return Edit(block.file, block.start + 1, block.start + 1, f" {statement}; ")


def altered(literal: Part) -> Edit:
    """Another value of the same type, which no test uses."""
    value, text = value_of(literal), literal.text
    if literal.kind == "flag":
        return swap(literal, "false" if text == "true" else "true")
    if isinstance(value, float):
        if value.is_integer() and not ("." in text or "e" in text.replace("size", "").partition("x")[0]):
            # Far enough that two cases do not become one, and within a byte where it was.
            other = abs(int(value)) ^ 0x53 if abs(value) < 256 else int(abs(value) * 0.63) | 1
            return swap(literal, "-" * text.startswith("-") + str(other) + "n" * text.endswith("n"))
        return swap(literal, repr(abs(value) * 1.37 + 0.37))
    if literal.kind == "regex":
        return swap(literal, "/~^/" + text.rpartition("/")[2])
    if literal.type in ("rune_literal", "char_literal"):
        return swap(literal, text.partition("'")[0] + "'~'")
    if literal.kind == "name":
        return swap(literal, f"{text}_")
    return swap(literal, re.sub(r"""["'`]""", r"\g<0>~", text, count=1))
