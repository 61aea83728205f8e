"""Reads a batch: our own rows, or SWE-bench's predictions beside its instances."""

from __future__ import annotations

import codecs
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from raebyes.grading import MOST_BYTES, read_patch
from raebyes.link import RaebyesError
from raebyesd.judge.case import Case, pinned

LONGEST_LINE = 3 * MOST_BYTES

# SWE-bench's names for our fields. An instance's `patch` is the reference fix, which `model_patch` replaces.
_ALIASES = {
    "instance_id": "id",
    "repo": "repository",
    "base_commit": "base",
    "model_name_or_path": "model",
    "FAIL_TO_PASS": "fail_to_pass",
    "PASS_TO_PASS": "pass_to_pass",
}
_OF_AN_INSTANCE = ("repo", "base_commit", "test_patch", "FAIL_TO_PASS", "PASS_TO_PASS")
_LISTS = ("fail_to_pass", "pass_to_pass", "approve")

Fields = dict[str, Any]


class _Fields(msgspec.Struct, kw_only=True):
    base: str
    repository: str = "."
    patch: str | None = None
    patch_file: str | None = None
    head: str | None = None
    test_patch: str | None = None
    fail_to_pass: tuple[str, ...] = ()
    pass_to_pass: tuple[str, ...] | None = None
    approve: tuple[str, ...] = ()


@dataclass(frozen=True)
class Row:
    number: int
    id: str
    model: str
    # Pinned, or else why there is none.
    case: Case | str


class Reader:
    def __init__(self, file: Path, instances: Path | None, repositories: Path | None, options: Case) -> None:
        """`options` has what the command line sets for every row."""
        if repositories and not repositories.is_dir():
            raise RaebyesError(f"{repositories} is not a folder.")
        self._file, self._options = file, options
        self._home = Path(os.path.abspath(repositories or file.parent))
        self._instances = None if instances is None else _instances(instances)
        self._pinned = lru_cache(maxsize=1024)(pinned)

    def __iter__(self) -> Iterator[Row]:
        number = 0
        for number, data in _records(self._file):
            if isinstance(data, str):
                yield Row(number, str(number), "", data)
                continue
            name, model = data.get("id", data.get("instance_id", number)), data.get("model_name_or_path")
            case: Case | str
            try:
                case = self._case(data, str(name))
            except (RaebyesError, msgspec.ValidationError, ValueError, OSError, RecursionError) as error:
                case = str(error)
            yield Row(number, str(name), str(model or data.get("model") or ""), case)
        if not number:
            raise RaebyesError(f"{self._file} has no rows.")

    def _case(self, data: Fields, name: str) -> Case:
        given = msgspec.convert(self._completed(data, name), _Fields)
        if sum(each is not None for each in (given.patch, given.patch_file, given.head)) != 1:
            raise RaebyesError("A row needs just one of `patch`, `patch_file` and `head`.")
        file = given.patch_file and self._file.parent / os.path.expanduser(given.patch_file)
        patch = read_patch(file) if file else _bytes(given.patch)
        repository = self._repository(
            os.path.expanduser(given.repository), name if "instance_id" in data else ""
        )
        place = Case(
            repository=repository, base=given.base, head=given.head, patch=None if patch is None else b""
        )
        place = self._pinned(place)
        return msgspec.structs.replace(
            self._options,
            repository=place.repository,
            base=place.base,
            head=place.head,
            patch=patch,
            test_patch=_bytes(given.test_patch) or b"",
            fail_to_pass=given.fail_to_pass,
            pass_to_pass=given.pass_to_pass,
            approve=(*self._options.approve, *given.approve),
        )

    def _completed(self, data: Fields, name: str) -> Fields:
        if self._instances is not None:
            if name not in self._instances:
                raise RaebyesError(f"No instance has the id {name}.")
            data = data | self._instances[name]
        elif "instance_id" in data and not {"base", "base_commit"} & data.keys():
            raise RaebyesError("A prediction needs --instances.")
        fields = {_ALIASES.get(key, key): value for key, value in data.items()}
        if "model_patch" in fields:
            fields["patch"] = fields["model_patch"]
        return fields | {key: _names(key, fields[key]) for key in _LISTS if isinstance(fields.get(key), str)}

    def _repository(self, name: str, instance: str) -> str:
        """A relative name is from the batch's home, or else from the current folder."""
        guesses = (
            [instance, name, name.replace("/", "__"), name.rpartition("/")[2], "."] if instance else [name]
        )
        places = [*(self._home / each for each in guesses), Path.cwd() / guesses[-1]]
        found = next((each for each in places if os.path.exists(each / ".git")), None)
        if instance and not found:
            raise RaebyesError(
                f"There is no clone of {name} in {self._home}. --repos names the clones' folder."
            )
        return os.path.normpath(found or self._home / name)


def _names(key: str, text: str) -> object:
    """SWE-bench has each list as JSON in a string. Any other string is one name."""
    try:
        return json.loads(text) if text.startswith("[") else [text]
    except ValueError as error:
        raise RaebyesError(f"`{key}` holds no JSON list: {error}") from error


def _bytes(patch: str | None) -> bytes | None:
    return None if patch is None else patch.encode(errors="surrogateescape")


def _instances(file: Path) -> dict[str, Fields]:
    found = {}
    for number, data in _records(file):
        if isinstance(data, str) or "instance_id" not in data:
            cause = data if isinstance(data, str) else "It has no `instance_id`."
            raise RaebyesError(f"Row {number} of {file} is no instance. {cause}")
        found[str(data["instance_id"])] = {key: data[key] for key in _OF_AN_INSTANCE if key in data}
    return found


def _records(file: Path) -> Iterator[tuple[int, Fields | str]]:
    """Each row's number, with its fields or else what is wrong with it."""
    rows = _document(file) if _may_be_a_document(file) else None
    for number, data in _lines(file) if rows is None else enumerate(rows, 1):
        if isinstance(data, Exception):
            yield number, f"It is not JSON: {data}"
        else:
            yield number, _without_nulls(data) if isinstance(data, dict) else "It is not a JSON object."


def _without_nulls(data: Fields) -> Fields:
    """A table's export has null where a row lacks a field, and a rollout that gave up for its patch."""
    fields = {key: value for key, value in data.items() if value is not None}
    if "model_patch" in data:
        return {"model_patch": "", **fields}
    return (
        fields if "patch" not in data or fields.keys() & {"patch_file", "head"} else {"patch": "", **fields}
    )


def _may_be_a_document(file: Path) -> bool:
    if not file.is_file():  # a pipe can be read only once
        return False
    with file.open("rb") as stream:
        first = stream.readline(64).removeprefix(codecs.BOM_UTF8).strip()
    return file.suffix.lower() == ".json" or first == b"{" or first.startswith(b"[")


def _document(file: Path) -> list[object] | None:
    """SWE-bench also takes one list, or one object by instance."""
    with suppress(ValueError, RecursionError):
        data = json.loads(file.read_bytes())
        if isinstance(data, dict) and all(isinstance(each, dict) for each in data.values()):
            return [{"instance_id": name, **each} for name, each in data.items()]
        return data if isinstance(data, list) else [data]
    return None


def _lines(file: Path) -> Iterator[tuple[int, object]]:
    with file.open("rb") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE), b""), 1):
            if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise RaebyesError(f"{file} is UTF-16. Save it as UTF-8.")
            if len(line) == LONGEST_LINE:
                while (rest := stream.readline(MOST_BYTES)) and not rest.endswith(b"\n"):
                    pass
                yield number, ValueError(f"the line is longer than {LONGEST_LINE >> 20} MB")
            elif line.removeprefix(codecs.BOM_UTF8).strip():
                try:
                    yield number, json.loads(line)
                except (ValueError, RecursionError) as error:
                    yield number, error
