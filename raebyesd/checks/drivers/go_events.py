"""Follows the output of `go test -json`, and shows it as `go test` would have."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from typing import Any

from raebyesd.checks.drivers.session import show

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
# Before Go 1.20, output that ends in no newline hides the line after it from test2json.
_GLUED = re.compile(r"\S *(?:=== (RUN)   (\S+)|--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\))$")
_FRAME = re.compile(r"\s*=== (?:RUN|PAUSE|CONT|NAME) ")
_VERDICT = re.compile(r"\s*--- (?:PASS|FAIL|SKIP): ")
_MOST_LINES = 2000


class Binary:
    """One package's test binary."""

    def __init__(self) -> None:
        # In the order in which they began. A test that has not ended has the empty outcome.
        self.outcomes: dict[str, str] = {}
        self.output: dict[str, list[str]] = defaultdict(list)
        self.closing, self.result = False, ""

    def note(self, action: str, test: str) -> None:
        """Nothing that is printed later undoes a failure, and no test ends that did not begin."""
        if self.outcomes.get(test) == "failed":
            return
        if action == "run":
            self.outcomes[test] = ""
        elif action in _OUTCOMES and (test in self.outcomes or action == "fail"):
            self.outcomes[test] = _OUTCOMES[action]

    def said(self, test: str) -> str:
        return "".join(line.lstrip(" ") for line in self.output[test] if not _VERDICT.match(line))


class Events:
    def __init__(self, *, raw: bool, verbose: bool) -> None:
        self._raw, self._verbose = raw, verbose
        self.binaries: dict[str, Binary] = defaultdict(Binary)
        self.unbuilt: set[str] = set()
        # What go and the compiler said, under the package that the last `# name` line named.
        self.complaints: dict[str, list[str]] = defaultdict(list)
        self._building = ""

    def take(self, line: str) -> None:
        event = _event(line)
        if self._raw:
            show(line)
        if event is None or event["Action"] == "build-output":
            self._complain(event.get("Output", "") if event else line)
        elif "Package" in event:
            self._follow(self.binaries[event["Package"]], event)

    def _show(self, text: str) -> None:
        if not self._raw:
            show(text)

    def _complain(self, text: str) -> None:
        self._show(text)
        if unbuilt := _UNBUILT.match(text):
            self.unbuilt.add(unbuilt[1])
        elif heading := re.match(r"# \[?([^\s\]]+)", text):
            self._building = heading[1].removesuffix("_test")
        elif not text.startswith("go: downloading"):
            self.complaints[self._building].append(text)

    def _follow(self, binary: Binary, event: dict[str, Any]) -> None:
        action, test, text = event["Action"], event.get("Test", ""), event.get("Output", "")
        # Before Go 1.20, the last events of a binary that exits during a test carry that test's name.
        binary.closing |= text.startswith(f"ok  \t{event['Package']}\t")
        test = "" if binary.closing else test
        if action == "output" and not test and _UNBUILT.match(text):
            self._complain(text)
        elif action == "output":
            self._hear(binary, test, text)
        elif test:
            binary.note(action, test)
        elif action in _OUTCOMES:
            binary.result = _OUTCOMES[action]
            if not self._verbose:
                self._sum_up(binary)

    def _hear(self, binary: Binary, test: str, text: str) -> None:
        if glued := _GLUED.search(text):
            action, name = filter(None, glued.groups())
            binary.note(action.lower(), name)
        if self._verbose:
            self._show(text)
        if not _FRAME.match(text):
            lines = binary.output[test]
            lines.append(text)
            # The start has the first failure, and the end has a panic.
            del lines[_MOST_LINES // 2 : -_MOST_LINES // 2]

    def _sum_up(self, binary: Binary) -> None:
        """Without -v, go shows one line for a package that passes, and what failed for any other."""
        failed = [test for test, outcome in binary.outcomes.items() if outcome in ("", "failed")]
        for test in failed:
            self._show("".join(sorted(binary.output[test], key=lambda line: not _VERDICT.match(line))))
        self._show("".join(binary.output[""][0 if failed or binary.result == "failed" else -1 :]))


def _event(line: str) -> dict[str, Any] | None:
    try:
        event = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return None
    texts = event and all(
        isinstance(event.get(key, ""), str) for key in ("Action", "Package", "Test", "Output")
    )
    return event if event and texts and "Action" in event else None
