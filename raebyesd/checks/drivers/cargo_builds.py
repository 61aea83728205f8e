"""Builds a Cargo project's tests from the source as it now is.

Cargo takes a crate as built while no source file's mtime is newer. Here a crate of the project's own is
reused only if an earlier check built it, and nothing that went in or came out has been touched since.
"""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from raebyesd.checks.drivers.session import Session, show

VERSION = 1

Unit = dict[str, Any]  # a `compiler-artifact` message
Seal = dict[str, list[int]]


class Build:
    def __init__(self, session: Session, arguments: list[str], *, loud: bool) -> None:
        self.units: list[Unit] = []
        # By the crate's root file.
        self.errors: dict[str, list[str]] = defaultdict(list)
        self.scripts: dict[str, str] = {}
        self._loud, self._shown = loud, set[str]()
        self.code = session.call([*arguments, "--message-format=json"], self._take)

    def _take(self, line: str) -> None:
        try:
            message = json.loads(line) if line.startswith('{"reason"') else {}
        except ValueError:
            message = {}
        match message.get("reason"):
            case None if not line.lstrip().startswith(("Executable ", "Finished ")):
                show(line * self._loud)
            case "compiler-artifact" if "path+file:" in message["package_id"]:
                self.units.append(message)
            case "build-script-executed":
                self.scripts[message["package_id"]] = message["out_dir"]
            case "compiler-message" if message["message"]["level"].startswith("error"):
                text = message["message"]["rendered"]
                self.errors[message["target"]["src_path"]].append(text)
                show(text * (self._loud and text not in self._shown))
                self._shown.add(text)


def build(session: Session, arguments: list[str], workspace: str, *, loud: bool) -> Build:
    file = Path(session.keep, "scratch.json" if session.scratch else "workspace.json")
    seals, began = _seals(file), time.time_ns()
    built = Build(session, arguments, loud=loud)
    reused = (unit for unit in built.units if unit["fresh"])
    if doubtful := [unit for unit in reused if not _holds(seals, unit, built, workspace)]:
        for unit in doubtful:
            _forget(unit)
        built = Build(session, arguments, loud=loud)
    for unit in built.units:
        sources = _stamps(_sources(unit, built, workspace))
        # A build script's output is as new as the build, and any other such file was edited during it.
        settled = all(stamp[-1] < began or "/out/" in path for path, stamp in sources.items())
        seals[unit["filenames"][0]] = sources | _stamps(unit["filenames"]) if sources and settled else {}
    kept = {path: seal for path, seal in seals.items() if os.path.exists(path)}
    file.write_text(json.dumps({"version": VERSION, "seals": kept}))
    return built


def _seals(file: Path) -> dict[str, Seal]:
    try:
        stored = json.loads(file.read_text())
        return dict(stored["seals"]) if stored["version"] == VERSION else {}
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # which costs one rebuild


def _holds(seals: dict[str, Seal], unit: Unit, built: Build, workspace: str) -> bool:
    now = _stamps([*_sources(unit, built, workspace), *unit["filenames"]])
    return seals.get(unit["filenames"][0]) == now


def _stamps(paths: list[str]) -> Seal:
    """A process can put a file's mtime back, but not its ctime."""
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = [status.st_ino, status.st_size, status.st_ctime_ns]
    return stamps


def _sources(unit: Unit, built: Build, workspace: str) -> list[str]:
    """From the rule for make that rustc writes beside what it builds."""
    output = Path(unit["filenames"][0])
    if "custom-build" in unit["target"]["kind"]:
        rules, more = list(output.parent.glob("*.d")), list(_script_inputs(unit, built))
    else:
        crate = glob.escape(unit["target"]["name"].replace("-", "_"))
        beside = [output.with_name(f"{name}.d") for name in (output.stem, output.stem.removeprefix("lib"))]
        # A program is linked from `deps` to a name with no hash in it.
        inner = (*output.parent.glob(f"deps/{crate}*.d"), *output.parent.glob(f"{crate}-*.d"))
        rules, more = [each for each in beside if each.is_file()][:1] or sorted(inner), []
    lines = (line for rule in rules for line in os.fsdecode(rule.read_bytes()).splitlines()[:1])
    words = (word for line in lines for word in re.findall(r"(?:\\ |\S)+", line.partition(": ")[2]))
    return [*(os.path.join(workspace, word.replace("\\ ", " ")) for word in words), *more]


def _script_inputs(unit: Unit, built: Build) -> Iterator[str]:
    with suppress(OSError, KeyError):
        printed = os.fsdecode(Path(built.scripts[unit["package_id"]]).with_name("output").read_bytes())
        for name in re.findall(r"(?m)^cargo::?rerun-if-changed=(.*)$", printed):
            path = Path(unit["manifest_path"]).parent / name
            yield from map(str, path.rglob("*") if path.is_dir() else [path])


def package_name(identifier: str) -> str:
    """From `name 1.0.0 (path+file:///folder)`, `path+file:///folder#name@1.0.0` or `…/name#1.0.0`."""
    if not identifier.startswith("path+"):
        return identifier.partition(" ")[0]
    address, _, last = identifier.rpartition("#")
    return last.partition("@")[0] if "@" in last else address.rpartition("/")[2]


def _forget(unit: Unit) -> None:
    """Without its output or its fingerprint, cargo builds a crate again, and all that depends on it."""
    output = Path(unit["filenames"][0])
    if not re.search(r"-[0-9a-f]{16}$", output.stem):
        prints = f".fingerprint/{glob.escape(package_name(unit['package_id']))}-{'?' * 16}"
        for folder in (each for above in output.parents[:3] for each in above.glob(prints)):
            shutil.rmtree(folder, ignore_errors=True)
    for path in unit["filenames"]:
        with suppress(OSError):
            os.unlink(path)
