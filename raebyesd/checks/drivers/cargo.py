"""Stands in for `cargo test`."""

from __future__ import annotations

import fcntl
import json
import os
from collections import defaultdict
from typing import Any

from raebyesd.checks.drivers import cargo_words
from raebyesd.checks.drivers.cargo_builds import Build, Unit, build
from raebyesd.checks.drivers.cargo_words import PACKAGES, TARGETS, Words
from raebyesd.checks.drivers.libtest import Transcript
from raebyesd.checks.drivers.session import COMPILE_ERROR, Row, Session, brief, show

# These change the text from which the outcomes are read.
_LOOKS = frozenset({"-q", "--quiet", "--color", "--message-format", "--format", "--no-fail-fast"})
_TERMINAL = {"CARGO_TERM_QUIET": "false", "CARGO_TERM_COLOR": "never", "CARGO_TERM_PROGRESS_WHEN": "never"}
_PROGRAMS = ("bin", "test", "example", "bench")


def is_test(arguments: list[str]) -> bool:
    words = cargo_words.read(arguments)
    return words is not None and not words.has("--no-run", "--list", "-h", "--help")


def drive(session: Session, arguments: list[str]) -> int:
    words = cargo_words.read(arguments)
    assert words
    session.env |= _TERMINAL
    with open(f"{session.keep}/lock", "w") as lock:
        # Cargo's own lock ends with the build, and another copy's build would then replace the binaries.
        if session.scratch:
            fcntl.flock(lock, fcntl.LOCK_EX)
        return _Cargo(session, words).test()


class _Cargo:
    def __init__(self, session: Session, words: Words) -> None:
        self._session, self._words = session, words
        self._unwanted = _LOOKS | ({"--target-dir"} if session.scratch else set())
        self._metadata = self._ask()
        self._workspace: str = self._metadata.get("workspace_root", os.getcwd())
        self._units: list[Unit] = []

    def _ask(self) -> dict[str, Any]:
        lines: list[str] = []
        where = [
            f"{each[0]}={each[-1]}" for each in self._words.cargo.options if each[0] == "--manifest-path"
        ]
        question = [
            *self._words.toolchain,
            "metadata",
            "--no-deps",
            "--offline",
            "--format-version=1",
            *where,
        ]
        self._session.call(question, lines.append)
        return next((json.loads(line) for line in lines if line.startswith("{")), {})

    def _command(self, verb: str, *more: str, without: frozenset[str] = frozenset()) -> list[str]:
        return [*self._words.toolchain, verb, *self._words.options(self._unwanted | without), *more]

    def _build(self, command: list[str], *, loud: bool = False) -> Build:
        built = build(self._session, command, self._workspace, loud=loud)
        self._units += built.units
        return built

    def test(self) -> int:
        only_docs = self._words.has("--doc")
        first = (
            self._command("build", "--lib", without=TARGETS)
            if only_docs
            else self._command("test", "--no-run")
        )
        built = self._build(first, loud=True)
        if not built.code:
            return self._run(self._command("test"))
        if self._session.own and built.errors and not only_docs:
            self._salvage(built)
        else:
            # Nothing is known of the tests that did compile, so this is no list of the check's.
            self._session.ended = False
        return built.code

    def _salvage(self, first: Build) -> None:
        """One crate that does not compile keeps cargo from running any, so the others are named to it."""
        everything = not self._words.has(*TARGETS)
        built = self._build(self._command("build", "--keep-going", *["--tests"] * everything))
        built = built if built.errors else first  # before 1.74 there is no --keep-going
        built.errors = first.errors | built.errors
        self._blame(built)
        sound: dict[str, list[str]] = defaultdict(list)
        for unit in built.units:
            name, kind = unit["target"]["name"], unit["target"]["kind"][0]
            if unit["profile"]["test"]:
                sound[unit["manifest_path"]].append(f"--{kind}={name}" if kind in _PROGRAMS else "--lib")
        documented = {
            unit["manifest_path"] for unit in built.units if unit["target"]["doctest"] and everything
        }
        for manifest, targets in (*sound.items(), *((each, ["--doc"]) for each in sorted(documented))):
            without = TARGETS | PACKAGES | {"--manifest-path"}
            command = self._command("test", f"--manifest-path={manifest}", *targets, without=without)
            # With other packages left out the features may differ, and so the binaries.
            if targets == ["--doc"] or not self._build([*command, "--no-run"]).code:
                self._run(command)

    def _blame(self, built: Build) -> None:
        """A package whose library does not compile is lost whole, with those that depend on it."""
        session, texts = self._session, (text for each in built.errors.values() for text in each)
        everything = "".join(dict.fromkeys(texts))
        failed = {session.relative(root): "".join(dict.fromkeys(each)) for root, each in built.errors.items()}
        usable = {
            unit["manifest_path"] for unit in built.units if "custom-build" not in unit["target"]["kind"]
        }
        for package in self._metadata.get("packages", ()):
            if package["manifest_path"] not in usable:
                roots = [session.relative(target["src_path"]) for target in package["targets"]]
                failed = dict.fromkeys(roots, everything) | failed
        session.rows += [
            Row(root, "", "failed", 0, COMPILE_ERROR, brief(text)) for root, text in failed.items()
        ]

    def _run(self, command: list[str]) -> int:
        session, filters = self._session, self._filters()
        if filters is not None:
            listing, code = self._read(command, "--list")
            for section in listing.sections.values():
                plain = ["main"] if section.is_plain and section.place.endswith(".rs") else []
                session.rows += [Row(section.place, name, "not_run") for name in section.listed or plain]
            if not (filters or code):
                return 0
        filters = filters or []
        transcript, code = self._read(command, *filters)
        unclear = not all(section.adds_up for section in transcript.sections.values())
        lists = self._read(command, *filters, "--list")[0].sections if unclear else {}
        rows = [
            row
            for key, section in transcript.sections.items()
            for row in section.rows(lists[key].listed if key in lists else None)
        ]
        session.rows += rows
        session.ended &= not code or any(row.outcome == "failed" for row in rows)
        return code

    def _filters(self) -> list[str] | None:
        """Words that pick at least the selected tests. None runs them all."""
        only, words = self._session.only, self._words
        if not only:
            return None if only is None else []
        names = {name.partition("[")[0].rpartition("::")[2] for name in only}
        functions = all("::" in name and "::doc" not in name for name in only) and "main" not in names
        filtered = words.cargo.operands or words.harness.operands or words.has("--exact")
        return sorted(names) if functions and not filtered else None

    def _read(self, command: list[str], *more: str) -> tuple[Transcript, int]:
        relative = self._session.relative
        programs = {
            os.path.basename(unit["executable"]): relative(unit["target"]["src_path"])
            for unit in self._units
            if unit["executable"] and unit["profile"]["test"]
        }
        # rustdoc names files from the workspace's root.
        libraries = {
            unit["target"]["name"].replace("-", "_"): relative(self._workspace) for unit in self._units
        }
        transcript, quiet = Transcript(programs, libraries), self._words.has("-q", "--quiet")

        def take(line: str) -> None:
            transcript.take(line)
            if "--list" not in more and not (quiet and line.endswith(" ... ok\n")):
                show(line)

        harness = self._words.for_harness(*more, without=_LOOKS)
        return transcript, self._session.call([*command, "--no-fail-fast", *harness], take)
