"""Stands in for `go test`."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from raebyesd.checks.drivers import go_words
from raebyesd.checks.drivers.go_events import Binary, Events
from raebyesd.checks.drivers.go_sources import Package, packages_of, unloadable
from raebyesd.checks.drivers.go_words import Words
from raebyesd.checks.drivers.session import COMPILE_ERROR, EARLY_EXIT, Row, Session, brief

# A panic ends a package's run, and the rest of its tests then get another.
_MOST_ROUNDS = 20
# The testing package fills this log as its run ends, which no printed line can imitate.
_WITNESS = """\
binary=$1
shift
pwd -P >"${0%/*}/$$.folder"
exec "$binary" "-test.testlogfile=${0%/*}/$$.log" "$@"
"""
_PROFILE = re.compile(r".*profile|trace|o")

Wanted = dict[str, set[str]]  # the names of tests, by import path


def is_test(arguments: list[str]) -> bool:
    words = _words(arguments)
    return words is not None and not any(map(words.on, ("c", "n", "i", "h", "help", "list")))


def _words(arguments: list[str]) -> Words | None:
    at = {"-C": 2, "-C=": 1}.get("".join(arguments[:1])[:3], 0)
    return go_words.read(arguments[:at] + arguments[at + 1 :]) if arguments[at : at + 1] == ["test"] else None


def drive(session: Session, arguments: list[str]) -> int:
    words = _words(arguments)
    assert words
    with suppress(KeyError):
        os.chdir(words.flags.pop("C"))
    # go's index of a package's imports and build tags goes by its files' timestamps.
    session.env["GODEBUG"] = ",".join(filter(None, [session.env.get("GODEBUG"), "goindex=0"]))
    session.env["PWD"] = os.getcwd()
    packages = packages_of(session, words)
    due = {name: _collected(package, words) for name, package in packages.items()}
    wanted = {name: _selected(packages[name], tests, session.only) for name, tests in due.items()}
    code, narrow = 0, session.only is not None
    for _ in range(_MOST_ROUNDS if session.own else 1):
        if narrow and not any(wanted.values()):
            break
        events, finished, exit_code = _run(session, _narrowed(words, wanted) if narrow else words)
        if exit_code and not any(binary.result for binary in events.binaries.values()):
            # An import that cannot be found stops an older go before it builds anything.
            events.unbuilt |= unloadable(session, words) & packages.keys()
            session.ended &= bool(events.unbuilt)
        wanted = _record(session, packages, wanted, events, finished, narrow=narrow)
        code, narrow = code or exit_code, True
    unloaded = {row.place for row in session.rows if not row.name}
    for name, package in packages.items():
        places = ((test, *place) for test, place in package.tests.items() if test in due[name])
        session.rows += [
            Row(file, test, "not_run", line) for test, file, line in places if file not in unloaded
        ]
    return code


def _collected(package: Package, words: Words) -> set[str]:
    run, skip = words.flags.get("run", ""), words.flags.get("skip", "")
    names = {name for name in package.tests if any(_finds(each[0], name) for each in _alternatives(run))}
    whole = [each[0] for each in _alternatives(skip) if skip and len(each) == 1]
    return {name for name in names if not any(_finds(each, name) for each in whole)}


def _alternatives(pattern: str) -> list[list[str]]:
    """Go splits a pattern at `|`, then at `/` for each level of subtests, but not inside brackets."""
    found, depth = [[""]], 0
    for token in re.findall(r"\\.|\[[^\]]*\]|.", pattern):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == "|" and not depth:
            found.append([""])
        elif token == "/" and not depth:
            found[-1].append("")
        else:
            found[-1][-1] += token
    return found


def _finds(pattern: str, name: str) -> bool:
    try:
        return bool(re.search(pattern, name))
    except re.error:
        return False  # the tests that do run are reported all the same


def _selected(package: Package, tests: set[str], only: set[str] | None) -> set[str]:
    if only is None:
        return tests
    origins = {name.partition("[")[0] if "::" in name else name for name in only}
    files = ((test, package.tests[test][0]) for test in tests)
    return {test for test, file in files if {file, f"{file}::{test}"} & origins}


def _narrowed(words: Words, wanted: Wanted) -> Words:
    """A profile of a few tests must not replace that of the suite."""
    flags = {name: value for name, value in words.flags.items() if not _PROFILE.fullmatch(name)}
    if "/" not in flags.get("run", ""):
        flags["run"] = f"^({'|'.join(sorted(set().union(*wanted.values())))})$"
    by_file = any(word.endswith(".go") for word in words.packages)
    return Words(flags, words.packages if by_file else [name for name in wanted if wanted[name]], words.rest)


def _run(session: Session, words: Words) -> tuple[Events, set[str] | None, int]:
    """Also gives the folders whose binaries ran to their end, if a witness could be put in."""
    flags = {"count": "1", **words.flags, "json": "true"}
    if session.own:
        flags.pop("failfast", None)
    witnessed = not {"exec", "fuzz"} & flags.keys() and "-exec" not in session.env.get("GOFLAGS", "")
    logs = f"{session.stem}-{len(session.rows)}"
    os.makedirs(logs, exist_ok=True)
    if witnessed:
        with open(f"{logs}/witness", "w", encoding="ascii") as file:
            file.write(_WITNESS)
        flags["exec"] = f'/bin/sh "{logs}/witness"'
    events = Events(raw=words.on("json"), verbose=words.on("v") or words.on("bench"))
    code = session.call(["test", *words._replace(flags=flags).spelled()], events.take)
    return events, set(_finished(session, logs)) if witnessed else None, code


def _finished(session: Session, logs: str) -> Iterator[str]:
    for log in glob.glob(f"{glob.escape(logs)}/*.log"):
        home = folder = _text(f"{log.removesuffix('.log')}.folder").rstrip("\n")
        lines = _text(log).splitlines()
        for verb, _, path in (line.partition(" ") for line in lines):
            if verb == "chdir":
                folder = path
            elif verb == "open":
                session.reads.add(os.path.relpath(os.path.join(folder, path), session.root))
        if lines:
            yield session.relative(home)


def _text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _record(
    session: Session,
    packages: dict[str, Package],
    wanted: Wanted,
    events: Events,
    finished: set[str] | None,
    *,
    narrow: bool,
) -> Wanted:
    """Returns the tests that a crash or another package kept from running."""
    left: Wanted = {}
    for name in (name for name in wanted if wanted[name] or not narrow):
        package, binary = packages[name], events.binaries[name]
        if name in events.unbuilt or (not binary.result and name in events.complaints):
            said = events.complaints.get(name) or [x for lines in events.complaints.values() for x in lines]
            session.rows += _unloaded(package, COMPILE_ERROR, "".join(said))
        elif binary.result:
            whole = finished is None or package.folder in finished
            rows, left[name] = _results(package, binary, wanted[name], whole=whole)
            session.rows += rows
        elif events.unbuilt:
            left[name] = wanted[name]
    return left


def _unloaded(package: Package, error: str, message: str) -> list[Row]:
    places = package.files or [package.folder]
    return [Row(place, "", "failed", 0, error, brief(message)) for place in places]


def _results(
    package: Package, binary: Binary, wanted: set[str], *, whole: bool
) -> tuple[list[Row], set[str]]:
    """`whole`: the testing package saw the run to its end."""
    ran = {test: kind for test, kind in binary.outcomes.items() if test.partition("/")[0] in package.tests}
    if "failed" in ran.values():
        # One test's panic cuts off those that run beside it.
        ran = {test: kind for test, kind in ran.items() if ran.get(test.partition("/")[0])}
    red = any(kind in ("", "failed") for kind in ran.values())
    forged = not whole and not red and binary.result == "passed"
    rows = [_row(package, binary, test, "" if forged else kind) for test, kind in ran.items()]
    left = wanted - ran.keys()
    if binary.result == "failed" and not red:
        said = binary.said("")
        return rows + _unloaded(package, "Panic" if "panic: " in said else "TestMain", said), set()
    if red:
        return rows, left
    # As a TestMain does that finds no database. Whether they ran at the baseline is the verdict's question.
    reason = "The test binary ended without running it."
    places = ((test, *package.tests[test]) for test in sorted(left))
    return rows + [Row(file, test, "skipped", line, "", reason) for test, file, line in places], set()


def _row(package: Package, binary: Binary, test: str, outcome: str) -> Row:
    file, line = package.tests[test.partition("/")[0]]
    if outcome == "passed":
        return Row(file, test, outcome, line)
    said = binary.said(test)
    if outcome == "skipped":
        return Row(file, test, outcome, line, "", brief(said))
    # Addresses and goroutine numbers differ from run to run.
    if panic := re.search(r"(?m)^(?:panic|fatal error): .*", said + binary.said("") * (not outcome)):
        return Row(file, test, "failed", line, "Panic", brief(panic[0]), brief(panic.string[panic.end() :]))
    if outcome:
        return Row(file, test, outcome, line, "Failure", brief(said))
    return Row(file, test, "failed", line, EARLY_EXIT, brief(f"The test binary exited early.\n{said}"))
