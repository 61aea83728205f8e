"""What the tools of common MCP servers do, by their names. One that is not here is only relayed."""

from __future__ import annotations

import os
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from raebyes_adapters import calls, jsonfile, texts
from raebyes_adapters.calls import Data, Reader, field
from raebyes_adapters.model import Event, Simulation
from raebyesd.conf import McpTool
from raebyesd.proxied import matching

MOST_MOVED = 2000  # files of one folder; past that, only the verdict judges the call

_FOLDERS = ("cwd", "workdir", "directory", "working_directory", "workingDirectory")

Simulator = Callable[[Data], Simulation | None]


def _location(event: Event, path: str) -> str:
    """Servers expand `~`, and the reference one finds a name whose accents are composed otherwise."""
    location = calls.located(event, os.path.expanduser(path))
    forms = (location, unicodedata.normalize("NFC", location), unicodedata.normalize("NFD", location))
    return next(filter(os.path.lexists, forms), location)


def _named(event: Event, given: Data, name: str) -> str:
    """Raises ValueError if the call lacks this argument."""
    return _location(event, calls.required(given, name))


def _reads(*names: str) -> Reader:
    def read(event: Event, given: Data) -> Event:
        values = (given.get(name) for name in names)
        paths = [each for value in values for each in (value if isinstance(value, list) else [value])]
        found = tuple(_location(event, each) for each in paths if isinstance(each, str) and each)
        return replace(event, kind="read", reads=found)

    return read


def _edits(simulator: Simulator, name: str) -> Reader:
    def read(event: Event, given: Data) -> Event:
        location, simulation = _named(event, given, name), simulator(given)
        return calls.in_order(event, [(location, location, simulation)]) if simulation else event

    return read


def _files(location: str) -> list[str]:
    """The endings that make the paths of the files at or below this one."""
    if os.path.islink(location) or not os.path.isdir(location):
        return [""]
    found: list[str] = []
    for folder, _, names in os.walk(location):
        found += (os.path.join(folder, name).removeprefix(location) for name in names)
        if len(found) > MOST_MOVED:
            raise ValueError("too many files")
    return found


def _moves(source: str, target: str, *, copy: bool = False) -> Reader:
    def read(event: Event, given: Data) -> Event:
        old, new = _named(event, given, source), _named(event, given, target)
        event = calls.in_order(event, [(old + each, new + each, lambda same: same) for each in _files(old)])
        return replace(event, edits={path: event.edits[path] for path in event.moves}) if copy else event

    return read


def _deletes(name: str) -> Reader:
    def read(event: Event, given: Data) -> Event:
        top = _named(event, given, name)
        return calls.in_order(event, [(top + each, top + each, texts.delete) for each in _files(top)])

    return read


def _shell(command: str = "command", folders: Sequence[str] = _FOLDERS) -> Reader:
    def read(event: Event, given: Data) -> Event:
        if not (line := _words(given.get(command))):
            return event
        # The breaker goes by the line, and `python` with another script is another try.
        line = f"{line} {_words(given.get('args'))}".rstrip()
        if script := _words(given.get("stdin")):
            line += f" <<< {shlex.quote(script)}"
        folder = next((_named(event, given, each) for each in folders if given.get(each)), "")
        return calls.shell("line", "cwd")(event, {"line": line, "cwd": folder})

    return read


def _words(value: object) -> str:
    return shlex.join(map(str, value)) if isinstance(value, list) else str(value or "")


def _written(given: Data) -> Simulation | None:
    if given.get("mode") != "append":
        return calls.content("content")(given)
    more = texts.encoded(field(given, "content", ""))
    return lambda current: (current or b"") + more


def _created(given: Data) -> Simulation | None:
    new = texts.encoded(field(given, "text", ""))
    return lambda current: new if current is None or given.get("overwrite") is True else current


def _loosely_edited(given: Data) -> Simulation | None:
    pairs = [(each.get("oldText"), each.get("newText")) for each in jsonfile.objects(given.get("edits"))]
    known = [(old, new) for old, new in pairs if isinstance(old, str) and isinstance(new, str)]
    return partial(matching.as_filesystem, known) if known and known == pairs else None


def _edit_file(event: Event, given: Data) -> Event:
    if given.get("dryRun") is True:
        return replace(event, kind="read")
    return _edits(_loosely_edited, "path")(event, given)


def _replaced(old: str, new: str, every: str) -> Simulator:
    """Every match, unless the call says otherwise. A pattern's effect is not foreseen."""

    def simulator(given: Data) -> Simulation | None:
        if given.get("regex") or given.get("caseSensitive") is False:
            return None
        return calls.replacement(old, new, every, matching.first_or_every)({every: True} | given)

    return simulator


def _block(given: Data) -> Simulation | None:
    several = field(given, "expected_replacements", 1) > 1
    return calls.replacement("old_string", "new_string", "all")(given | {"all": several})


def _needle(given: Data) -> Simulation | None:
    literal = calls.replacement("needle", "repl", "allow_multiple_occurrences")
    return literal(given) if given.get("mode") == "literal" else None


def _in_project(reader: Reader) -> Reader:
    """Its paths are from the project's root, wherever the server runs."""
    return lambda event, given: reader(replace(event, cwd=field(given, "projectPath", "")), given)


def _read_file(event: Event, given: Data) -> Event:
    """Serena and JetBrains have a tool of this name too."""
    reader = _reads("path") if "path" in given else _in_project(_reads("relative_path", "file_path"))
    return reader(event, given)


def _unforeseen(event: Event, _: Data) -> Event:
    return event


KNOWN: dict[str, Reader] = {
    # The reference filesystem server, and those that follow its names.
    **dict.fromkeys(["read_text_file", "read_media_file", "read_multiple_files"], _reads("path", "paths")),
    "read_file": _read_file,
    "write_file": _edits(_written, "path"),
    "edit_file": _edit_file,
    "move_file": _moves("source", "destination"),
    # mark3labs' filesystem server.
    "copy_file": _moves("source", "destination", copy=True),
    "delete_file": _deletes("path"),
    "modify_file": _edits(_replaced("find", "replace", "all_occurrences"), "path"),
    # Desktop Commander.
    "edit_block": _edits(_block, "file_path"),
    "start_process": _shell(),
    "interact_with_process": _shell("input"),
    # Serena.
    "find_symbol": _in_project(_reads("relative_path")),
    "create_text_file": _in_project(_edits(_written, "relative_path")),
    "replace_content": _in_project(_edits(_needle, "relative_path")),
    "execute_shell_command": _in_project(_shell()),
    **dict.fromkeys(["replace_symbol_body", "insert_after_symbol", "insert_before_symbol"], _unforeseen),
    **dict.fromkeys(["delete_lines", "replace_lines", "insert_at_line"], _unforeseen),
    # JetBrains IDEs.
    "get_file_text_by_path": _in_project(_reads("pathInProject")),
    "create_new_file": _in_project(_edits(_created, "pathInProject")),
    "replace_text_in_file": _in_project(
        _edits(_replaced("oldText", "newText", "replaceAll"), "pathInProject")
    ),
    "execute_terminal_command": _in_project(_shell()),
    # Shell servers.
    **dict.fromkeys(["shell_execute", "run_command", "execute_command"], _shell()),
}

_KINDS: dict[str, Callable[[McpTool], Reader]] = {
    "read": lambda tool: _reads(tool.path),
    "write": lambda tool: _edits(calls.content(tool.content), tool.path),
    "edit": lambda tool: _edits(
        calls.replacement(tool.old, tool.new, "", matching.first_or_every), tool.path
    ),
    "move": lambda tool: _moves(tool.path, tool.to),
    "delete": lambda tool: _deletes(tool.path),
    "shell": lambda tool: _shell(tool.command, [tool.cwd]),
}


def readers(mapped: Iterable[McpTool]) -> dict[str, Reader]:
    found: dict[str, Reader] = {name: partial(_if_local, reader) for name, reader in KNOWN.items()}
    for tool in mapped:
        found.pop(tool.name, None)
        if tool.kind in _KINDS:
            found[tool.name] = _KINDS[tool.kind](tool)
    return found


def _if_local(reader: Reader, event: Event, given: Data) -> Event:
    """A forge's server has a `delete_file` too."""
    return event if "repo" in given else reader(event, given)


def event_of(origin: Event, table: dict[str, Reader], tool: str, given: Data, call: str) -> Event:
    """With arguments that we cannot read, it may write anything. The server says what is wrong with them."""
    with suppress(ValueError):
        return calls.before(origin, table, tool, given, call)
    return calls.before(origin, {}, tool, given, call)
