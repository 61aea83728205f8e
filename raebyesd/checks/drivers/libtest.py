"""Reads what `cargo test` prints, which on a stable toolchain is text only."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from raebyesd.checks.drivers.session import EARLY_EXIT, Row, brief

_RUNNING = re.compile(r" +(?:Running (.*)|Doc-tests (\S+))$")
_BEGINS = re.compile(r"running (\d+) tests?$")
_ENDS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured")
# A test that writes to the terminal by itself may come between a name and its outcome.
_TEST = re.compile(
    r"test (\S+|\S.*? \(line \d+\))(?: - [a-z ]+?)? +\.\.\. (?:(ok|FAILED|ignored)(?:, (.*))?)?"
)
_LISTED = re.compile(r"(.+): (?:test|bench|benchmark)$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped", None: ""}
_NOISE = re.compile(r"(?m)^stack backtrace:\n(?: .*\n)*|^note: (?:run with|Some details).*\n|(?<=') \(\d+\)")
_MOST_LINES, _LONGEST_LINE = 400, 2000


class Section:
    """The output of one test binary, or of one crate's doctests."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.listed: list[str] = []
        self._outcomes: dict[str, str] = {}
        self._output: dict[str, list[str]] = {"": []}
        self._speaker, self._naming_failures, self._refused = "", False, False
        self._begun: list[int] = []
        self._ended: list[int] = []
        self._failures = 0

    def take(self, line: str) -> None:
        if self._naming_failures and line.startswith("    "):
            self._outcomes[line.strip()] = "failed"
            return
        self._naming_failures = line == "failures:"
        if heading := _OUTPUT.match(line):
            self._speaker = heading[1]
        elif line in ("failures:", "successes:"):
            self._speaker = ""
        elif self._speaker:
            self._keep(self._speaker, line)
        else:
            self._follow(line)

    def _keep(self, speaker: str, line: str) -> None:
        lines = self._output.setdefault(speaker, [])
        lines.append(f"{line}\n")
        del lines[:-_MOST_LINES]

    def _follow(self, line: str) -> None:
        if begins := _BEGINS.match(line):
            self._begun.append(int(begins[1]))
        elif ends := _ENDS.match(line):
            self._ended.append(sum(map(int, ends.groups())))
            self._failures += int(ends[2])
        elif test := _TEST.search(line[-_LONGEST_LINE:]):
            if self._outcomes.get(test[1]) != "failed":
                self._outcomes[test[1]] = _OUTCOMES[test[2]]
            if test[3]:
                self._keep(test[1], test[3])
        elif listed := _LISTED.match(line):
            self.listed.append(listed[1])
        else:
            self._refused |= line.startswith(("error: test failed", "error: doctest failed"))
            self._keep("", line)

    @property
    def _finished(self) -> bool:
        return sorted(self._begun) == sorted(self._ended)

    @property
    def adds_up(self) -> bool:
        return self._finished and sum(self._begun) == len(self._outcomes)

    @property
    def is_plain(self) -> bool:
        """Whether the answer to `--list` is that of a program with no harness."""
        return not self.listed and "0 tests, 0 benchmarks\n" not in self._output[""]

    def rows(self, listed: list[str] | None) -> Iterator[Row]:
        """`listed` is what the binary holds, for output that does not add up."""
        if not self._begun:
            name = "main" if self.place.endswith(".rs") else ""
            if name or self._refused:
                yield self._row(name, "failed" if self._refused else "passed")
            return
        outcomes = {name: self._outcomes.get(name, "") for name in listed or self._outcomes}
        if self._finished and list(outcomes.values()).count("failed") >= self._failures:
            outcomes = {name: outcome or "passed" for name, outcome in outcomes.items()}
        elif all(outcomes.values()) and "failed" not in outcomes.values():
            outcomes = dict.fromkeys(outcomes, "")  # only the tests themselves can have printed all that
        yield from (self._row(name, outcome) for name, outcome in outcomes.items())
        if (self._refused or not self._finished) and not {"", "failed"} & {*outcomes.values()}:
            yield self._row("", "")

    def _row(self, name: str, outcome: str) -> Row:
        if outcome == "passed":
            return Row(self.place, name, outcome)
        said = _NOISE.sub("", "".join(self._output.get(name, self._output[""] * (outcome != "skipped"))))
        if not outcome:
            message = brief(f"The test binary exited early.\n{said.strip()}")
            return Row(self.place, name, "failed", 0, EARLY_EXIT, message)
        if outcome != "failed":
            return Row(self.place, name, outcome, 0, "", brief(said))
        frames = (line for line in self._output.get(name, ()) if line.lstrip().startswith("at "))
        return Row(self.place, name, outcome, 0, _error(said), brief(said), brief("".join(frames)))


def _error(said: str) -> str:
    if "Couldn't compile the test." in said:
        return "CompileError"
    return "AssertionError" if re.search(r"assertion (?:`.*` )?failed", said) else "Panic"


class Transcript:
    def __init__(self, programs: Mapping[str, str], libraries: Mapping[str, str]) -> None:
        """Each gives a crate's root file: by the name of its test binary, and by the name of a library."""
        self._programs, self._libraries = programs, libraries
        self.sections: dict[str, Section] = {}
        self._current: Section | None = None

    def take(self, text: str) -> None:
        line = re.sub(r"\x1b(?:\[[\d;]*m|\(B)", "", text).rstrip("\r\n")
        if (key := self._opens(line)) and key not in self.sections:
            place = self._programs.get(key) or self._libraries[key]
            self._current = self.sections[key] = Section(place)
        elif self._current:
            self._current.take(line)

    def _opens(self, line: str) -> str | None:
        if not (
            running := _RUNNING.search(line[-_LONGEST_LINE:] if "Running " in line or "Doc-" in line else "")
        ):
            return None
        if running[2]:
            return name if (name := running[2].replace("-", "_")) in self._libraries else None
        return next((word for word in re.findall(r"[\w.-]+", running[1]) if word in self._programs), None)
