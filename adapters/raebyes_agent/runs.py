"""A run on disk: its trace, and the contents that the trace names. All of it lies outside the tree."""

from __future__ import annotations

import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import platformdirs

from raebyes.link import RaebyesError, workspace_key
from raebyes.wire import Report
from raebyes_agent import files
from raebyes_agent.events import VERSION, Applied, Asked, Changed, Ended, Event, File, Opened, Reverted
from raebyes_agent.files import Content, Steps

E = TypeVar("E", bound=Event)

PASSING = ("verified", "review")

_NAME = re.compile(r"(?i)(?:AGT-)?(\d{1,9})")


def home(root: str | Path) -> Path:
    return platformdirs.user_state_path("raebyes") / "agent" / workspace_key(str(root))


def names(root: str | Path) -> list[str]:
    """The oldest first."""
    found = (each.parent.name for each in home(root).glob("AGT-*/trace.jsonl"))
    return sorted(found, key=lambda name: (len(name), name))


class Run:
    def __init__(self, root: str | Path, name: str) -> None:
        self.root = Path(root)
        self.id = name
        self.folder = home(root) / name
        self.trace = self.folder / "trace.jsonl"
        self.events: list[Event] = []

    @classmethod
    def new(cls, root: str | Path) -> Run:
        home(root).mkdir(mode=0o700, parents=True, exist_ok=True)
        numbers = itertools.count(max((int(name[4:]) for name in names(root)), default=0) + 1)
        while True:
            run = cls(root, f"AGT-{next(numbers):04}")
            with suppress(FileExistsError):
                run.folder.mkdir()
                (run.folder / "contents").mkdir()
                return run

    @classmethod
    def load(cls, root: str | Path, name: str = "last") -> Run:
        known, number = names(root), _NAME.fullmatch(name)
        wanted = f"AGT-{int(number[1]):04}" if number else "".join(known[-1:]) if name == "last" else ""
        if wanted not in known:
            raise RaebyesError(f"There is no run {name!r} here. `raebyes agent runs list` names them.")
        run = cls(root, wanted)
        run.events = list(_read(run.trace))
        if not (run.events and isinstance(run.events[0], Opened)):
            raise RaebyesError(f"{run.trace} is damaged: its first line opens no run.")
        return run

    def record(self, event: Event) -> None:
        with self.trace.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            torn = file.read(1) not in (b"", b"\n")  # by a kill
            file.write(b"\n" * torn + json.dumps(msgspec.to_builtins(event)).encode() + b"\n")
        self.events.append(event)

    def store(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        (self.folder / "contents" / digest).write_bytes(data)
        return digest

    def find(self, prefix: str) -> str | None:
        """The digest that begins so."""
        found = (self.folder / "contents").glob(f"{prefix}*") if prefix.isalnum() else ()
        return next((each.name for each in found), None)

    def fetch(self, digest: str) -> bytes:
        data = (self.folder / "contents" / digest).read_bytes() if self.find(digest) == digest else None
        if data is None or hashlib.sha256(data).hexdigest() != digest:
            raise RaebyesError(f"{self.folder} is damaged: the content {digest[:12]} is lost or altered.")
        return data

    def all(self, kind: type[E]) -> list[E]:
        return [each for each in self.events if isinstance(each, kind)]

    @property
    def changed(self) -> Changed:
        return (self.all(Changed) or [Changed(files={}, tree_hash="")])[-1]

    @property
    def report(self) -> Report:
        """On the changes as they stand. A later turn that changed nothing takes no verdict back."""
        reports = [each.report for each in self.all(Ended) if each.report.tree_hash == self.changed.tree_hash]
        passed = [each for each in reports if each.verdict in PASSING and self.changed.files]
        judged = [each for each in reports if each.verdict != "unchanged" or not self.changed.files]
        cut = Report(verdict="unverified", summary="The run is still going, or was cut short.")
        return (passed or judged or [cut])[-1]

    @property
    def keepable(self) -> bool:
        return self.report.verdict in PASSING

    @property
    def applied(self) -> Changed | None:
        """The changes that are in the person's tree. They may have taken them out by hand, or with git."""
        latest = applied = None
        for event in self.events:
            if isinstance(event, Changed):
                latest = event
            elif isinstance(event, Applied | Reverted):
                applied = latest if isinstance(event, Applied) else None
        undone = applied and all(_holds(self.root / path, old) for path, (old, _) in applied.files.items())
        return None if undone else applied

    def steps(self, changed: Changed | None) -> Steps:
        def content(file: File | None) -> Content | None:
            return Content(file.mode, self.fetch(file.digest)) if file else None

        sides = changed.files.items() if changed else ()
        return {path: (content(old), content(new)) for path, (old, new) in sides}

    def pending(self) -> Steps:
        """From what is applied, if anything, to the latest changes."""
        there, wanted = self.steps(self.applied), self.steps(self.changed)
        steps = {path: (new, old) for path, (old, new) in there.items()}
        steps |= {
            path: (there[path][1] if path in there else old, new) for path, (old, new) in wanted.items()
        }
        return {path: (old, new) for path, (old, new) in steps.items() if old != new}

    def patch(self) -> bytes:
        return files.diff(self.steps(self.changed))

    def diff(self) -> str:
        return self.patch().decode(errors="replace")

    def apply(self) -> Applied:
        if not (steps := self.pending()):
            raise RaebyesError(f"{self.id} {'is applied already' if self.applied else 'changed nothing'}.")
        if not self.keepable:
            raise RaebyesError(f"{self.id} is {self.report.verdict}, so nothing was applied.")
        files.swap(self.root, steps)
        self.record(event := Applied(paths=sorted(steps)))
        return event

    def revert(self) -> Reverted:
        if not (steps := self.steps(self.applied)):
            raise RaebyesError(f"{self.id} is not applied, so there is nothing to revert.")
        files.swap(self.root, {path: (new, old) for path, (old, new) in steps.items()})
        self.record(event := Reverted(paths=sorted(steps)))
        return event

    def facts(self) -> dict[str, Any]:
        """The fields of a verdict, and the run's own."""
        opened, turns = self.all(Opened)[0], self.all(Ended)
        return {
            **msgspec.to_builtins(self.report),
            "run": self.id,
            "time": opened.at,
            "model": opened.model,
            "task": "".join(each.text for each in self.all(Asked)[:1]),
            "ending": turns[-1].ending if turns else "",
            "answer": turns[-1].answer if turns else "",
            "actions": sum(each.actions for each in turns),
            "tokens": sum(each.tokens for each in turns),
            "seconds": round(sum(each.seconds for each in turns), 1),
            "paths": sorted(self.changed.files),
            "applied": self.applied is not None,
            "trace": str(self.trace),
        }


def listing(root: str | Path, most: int | None = None) -> list[dict[str, Any]]:
    """The latest runs' facts, the newest last. One damaged trace hides no other."""
    rows = []
    for name in names(root)[-most if most else 0 :]:
        try:
            rows.append(Run.load(root, name).facts())
        except RaebyesError as error:
            blank = Run(root, name)
            blank.events = [Opened(run=name, root=str(root), model="", server="", context=0, guarded=True)]
            rows.append(blank.facts() | {"summary": str(error), "time": blank.trace.stat().st_mtime})
    return rows


def _holds(path: Path, file: File | None) -> bool:
    content = files.read(path)
    return file == (content and File(content.mode, hashlib.sha256(content.data).hexdigest()))


def _read(trace: Path) -> Iterator[Event]:
    for number, line in enumerate(trace.read_bytes().splitlines(), 1):
        try:
            data = json.loads(line)
        except (ValueError, RecursionError):
            continue  # a kill cut it short
        if number == 1 and isinstance(data, dict) and data.get("version") != VERSION:
            raise RaebyesError(f"{trace} has version {data.get('version')!r}. This RAEBYES reads {VERSION}.")
        try:
            yield msgspec.convert(data, Event)
        except msgspec.ValidationError as error:
            raise RaebyesError(f"Line {number} of {trace} is damaged: {error}") from error
