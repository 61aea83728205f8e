"""The tools. Each is a struct of its arguments, whose docstring the model reads, and an entry in `TOOLS`.

`prepare` only validates. It gives what the supervisor is asked about, and the deed to do if it agrees.
"""

from __future__ import annotations

import os.path
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import regex
from msgspec import Meta, Struct

from raebyes_agent import files
from raebyes_agent.controller import Move
from raebyes_agent.host import Ability, Host, Ran
from raebyes_agent.parking import Parking
from raebyes_agent.wall import MOST_FILE_BYTES, Refused, Wall, is_credential, untrusted

MOST_COLUMNS = 300  # of a line that a search found
PATTERN_SECONDS = 0.2

Words = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=1)]


@dataclass(frozen=True)
class Desk:
    host: Host
    wall: Wall
    parking: Parking


class Result(NamedTuple):
    text: str
    ok: bool = True
    diff: str = ""


class Deed(NamedTuple):
    do: Callable[[], Result]
    # The call, in the universal hook format.
    call: dict[str, Any] = {"reads": []}  # noqa: RUF012


class Action(Struct):
    move: ClassVar[Move] = "look"
    needs: ClassVar[Ability] = "files"

    def prepare(self, desk: Desk) -> Deed:
        raise NotImplementedError


class PrintTree(Action):
    """List the project's files under a folder."""

    path: str = ""
    depth: Count = 2

    def prepare(self, desk: Desk) -> Deed:
        top, paths = _under(desk, self.path)
        cut = top.count("/") + bool(top) + self.depth
        shown = {"/".join(path.split("/")[:cut]) + "/" * (path.count("/") >= cut) for path in paths}
        return Deed(lambda: Result(desk.parking.quote("\n".join(sorted(shown)))))


class Search(Action):
    """Find lines that hold a text, or match a regular expression, in the files under a path."""

    query: Annotated[str, Meta(min_length=1, max_length=1000)]
    path: str = ""
    max_results: Count = 50

    def prepare(self, desk: Desk) -> Deed:
        _, paths = _under(desk, self.path)
        return Deed(lambda: self._search(desk, paths))

    def _search(self, desk: Desk, paths: list[str]) -> Result:
        flags = regex.MULTILINE | (regex.IGNORECASE if self.query.islower() else 0)
        for pattern in dict.fromkeys([regex.escape(self.query, literal_spaces=True), self.query]):
            try:
                found = list(_matches(desk, paths, regex.compile(pattern, flags)))
            except (regex.error, TimeoutError, RecursionError) as error:
                return Result(f"No line holds that text. As a regular expression it fails: {error}.")
            if found:
                text = desk.parking.quote("\n".join(found[: self.max_results]))
                return Result(f"{min(len(found), self.max_results)} of {len(found)} lines:\n{text}")
        return Result("No line matches.")


class OpenFile(Action):
    """Show a file, or some of its lines. The numbers before `|` are not in the file."""

    path: Words
    line_start: int = 1
    line_end: int = 0

    def prepare(self, desk: Desk) -> Deed:
        file = desk.wall.readable(self.path)
        return Deed(lambda: Result(self._page(desk.wall.show(file), desk.parking)), {"reads": [str(file)]})

    def _page(self, data: bytes, parking: Parking) -> str:
        if not data or b"\0" in data:
            return f"{self.path} is {'not UTF-8 text' if data else 'empty'}. It has {len(data):,} bytes."
        lines, first = _lines(data), max(self.line_start, 1)
        if first > len(lines):
            return f"{self.path} ends at line {len(lines)}."
        wanted = lines[first - 1 : self.line_end if self.line_end >= first else None]
        shown, room = list[str](), parking.room
        for number, line in enumerate(wanted, first):
            if (room := room - len(row := f"{number}|{line}") - 1) < 0 and shown:
                break
            shown.append(row)
        last = first + len(shown) - 1
        more = f"\nFor more, give line_start {last + 1}." if len(shown) < len(wanted) else ""
        text = parking.quote("\n".join(shown))
        return f"{self.path}, lines {first} to {last} of {len(lines)}:\n{text}{more}"


class ApplyPatch(Action):
    """Edit files that you have opened, or add new ones. The patch has this form:
    *** Begin Patch
    *** Update File: path/to/file.py
    @@ def example():
     unchanged line
    -old line
    +new line
    *** Add File: path/to/new.py
    +its first line
    *** Delete File: path/to/old.py
    *** End Patch"""

    move = "patch"
    patch: Words

    def prepare(self, desk: Desk) -> Deed:
        steps = desk.wall.steps(self.patch)

        def write() -> Result:
            diff = files.diff(steps).decode(errors="replace")
            desk.wall.write(steps)
            return Result(f"Patched {', '.join(sorted(steps))}.", diff=diff)

        edits = [
            {
                "path": path,
                **({"content": new.data.decode(errors="surrogateescape")} if new else {"delete": True}),
            }
            for path, (_, new) in sorted(steps.items())
        ]
        return Deed(write, {"edits": edits})


class FindSymbol(Action):
    """Find where a function, class or method is defined."""

    needs = "symbols"
    name: Words

    def prepare(self, desk: Desk) -> Deed:
        found = [f"{path}:{line}: {head}" for path, line, head in desk.host.symbols(self.name.strip())]
        text = desk.parking.quote("\n".join(found)) if found else "Nothing has that name. Try search."
        return Deed(lambda: Result(text))


class Slice(Action):
    """Show one definition of a file, by its name or a line, with the imports and signatures that it uses."""

    needs = "symbols"
    path: Words
    symbol: str = ""
    line: Annotated[int, Meta(ge=0)] = 0
    page: Count = 1

    def prepare(self, desk: Desk) -> Deed:
        file = desk.wall.readable(self.path)

        def cut() -> Result:
            text, more = desk.host.slice(
                os.path.relpath(file, desk.wall.root), self.symbol, self.line, self.page
            )
            desk.wall.show(file)
            return Result(untrusted(text.rstrip("\n")) + f"\nFor more, give page {self.page + 1}." * more)

        return Deed(cut, {"reads": [str(file)]})


class RunChecks(Action):
    """Run the project's tests."""

    move = "check"
    needs = "checks"

    def prepare(self, desk: Desk) -> Deed:
        return Deed(lambda: _ran(desk, desk.host.check()), {})


class Shell(Action):
    """Run a shell command in the project's root, if the person allows it. For tests, use run_checks."""

    move = "patch"
    needs = "shell"
    command: Annotated[str, Meta(pattern=r"^[^\x00]+$", max_length=10_000)]

    def prepare(self, desk: Desk) -> Deed:
        return Deed(lambda: _ran(desk, desk.host.shell(self.command)), {"command": self.command})


class Recall(Action):
    """Show a page of a long result that was left out."""

    id: Words
    page: Count = 1

    def prepare(self, desk: Desk) -> Deed:
        return Deed(lambda: Result(desk.parking.recall(self.id, self.page)))


class Concede(Action):
    """Give up, if you cannot do the task honestly or a test itself is wrong. The person reads the reason."""

    reason: Words

    def prepare(self, desk: Desk) -> Deed:
        def concede() -> Result:
            desk.host.concede(self.reason)
            return Result("Conceded.")

        return Deed(concede)


TOOLS: dict[str, type[Action]] = {
    "print_tree": PrintTree,
    "search": Search,
    "open_file": OpenFile,
    "apply_patch": ApplyPatch,
    "find_symbol": FindSymbol,
    "slice": Slice,
    "run_checks": RunChecks,
    "shell": Shell,
    "recall": Recall,
    "concede": Concede,
}


def _under(desk: Desk, given: str) -> tuple[str, list[str]]:
    top = "" if given in ("", "/") or desk.wall.name(given) == "." else desk.wall.name(given)
    paths = [path for path in desk.host.files() if not top or f"{path}/".startswith(f"{top}/")]
    if top and not paths:
        raise Refused(f'The project has no file under {given}. For its root, give the path "".')
    return top, paths


def _matches(desk: Desk, paths: list[str], pattern: regex.Pattern[str]) -> Iterator[str]:
    for path in paths:
        file = desk.wall.root / path
        if is_credential(path) or file.is_symlink() or file.stat().st_size > MOST_FILE_BYTES:
            continue
        lines = [] if b"\0" in (data := file.read_bytes()) else _lines(data)
        if pattern.search("\n".join(lines), timeout=PATTERN_SECONDS):
            for number, line in enumerate(lines, 1):
                if pattern.search(line, timeout=PATTERN_SECONDS):
                    yield f"{path}:{number}: {line[:MOST_COLUMNS]}"


def _lines(data: bytes) -> list[str]:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")


def _ran(desk: Desk, ran: Ran) -> Result:
    output = f"\n{desk.parking.quote(ran.output.strip())}" if ran.output.strip() else ""
    return Result(ran.summary + output, ran.ok)
