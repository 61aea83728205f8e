"""Gathers what the page shows, and writes it. All text passes through `_text`, and is then escaped."""

from __future__ import annotations

import shlex
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import raebyes
from raebyes.account import printable
from raebyes.link import RaebyesError
from raebyes.wire import Status
from raebyes_agent import runs
from raebyesd import words
from raebyesd.imports import lockfile
from raebyesd.ledger import audit, chain, offline, story
from raebyesd.report import attention, discretion, graph, steps
from raebyesd.storage import write_whole
from raebyesd.workspace import store

MOST_TURNS = 2000
MOST_ROWS = 300  # of each table
MOST_FINDINGS = 25  # in one place


def write(root: Path, output: Path | None, *, commands: bool) -> Path:
    content = render(root, commands=commands)
    if output is None:
        folder, _ = store.locate(root)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        output = folder / "report.html"
    return save(content, output)


def save(content: str, output: Path) -> Path:
    """Only its owner can read the file, since it quotes the project's code."""
    file = output.resolve()
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise RaebyesError(f"{output} is not a plain file in a folder that exists.")
    try:
        write_whole(file, content.encode(), 0o600)
    except OSError as error:
        raise RaebyesError(f"Cannot write {file}: {error.strerror}. Name another file.") from error
    return file


def render(root: Path, *, commands: bool) -> str:
    return templates(commands=commands).get_template("page.html").render(_gathered(root), commands=commands)


def templates(*, commands: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("raebyesd.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=partial(_text, commands),
    )
    environment.filters |= {
        "moment": story.moment,
        "counted": words.count,
        "label": graph.label,
        "spans": lambda text: _spans(_text(commands, text)),
        "command": lambda argv: discretion.command(shlex.join(argv), whole=commands),
        "steps": partial(steps.steps, commands=commands),
        "flags": steps.flags,
    }
    environment.globals |= {"MOST_ROWS": MOST_ROWS, "MOST_FINDINGS": MOST_FINDINGS}
    return environment


def _text(commands: bool, value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return "\n".join(map(printable, discretion.prose(value, whole=commands).split("\n")))


def _spans(text: str) -> Markup:
    """What stands between backticks is set as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts)
    )


def _gathered(root: Path) -> dict[str, object]:
    entries, audits = offline.entries(root), offline.audits(root)
    turns = story.turns(entries)
    faults = {book.path: each.fault.message for book, each in audits.items() if each.fault}
    status = _status(root)
    hubs, hub_trouble = _hubs(root)
    days = groupby(
        reversed(turns[-MOST_TURNS:]), lambda turn: story.moment(turn.entries[0].time, "%A %d %B %Y")
    )
    return {
        "root": root,
        "version": raebyes.__version__,
        "now": time.time(),
        "zone": time.strftime("%Z"),
        "status": status,
        "entries": entries,
        "concerns": attention.concerns(turns, status, faults),
        "turns": turns,
        "shown": {turn.number for turn in turns[-MOST_TURNS:]},
        "days": [(day, list(group)) for day, group in days],
        "outcomes": Counter(turn.outcome for turn in turns),
        "breaches": [each for each in reversed(entries) if each.kind == "breach"],
        "runs": [each for each in reversed(entries) if each.kind == "run"],
        "books": {book.name: (each.records, chain.retired(each.records)) for book, each in audits.items()},
        "agent_runs": runs.listing(root, MOST_ROWS)[::-1],
        "agent_total": len(runs.names(root)),
        "hubs": hubs,
        "hub_trouble": hub_trouble,
        "drawing": graph.draw(hubs),
    }


def _status(root: Path) -> Status | None:
    with suppress(RaebyesError):
        return raebyes.Client(root).status()
    return None


def _hubs(root: Path) -> tuple[list[lockfile.Hub], str]:
    content = audit.on_disk(root, lockfile.PATH)
    try:
        return (lockfile.parse(content) if content else []), ""
    except RaebyesError as error:
        return [], str(error)
