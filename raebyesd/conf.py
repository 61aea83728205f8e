"""`.raebyes/raebyes.conf`."""

from __future__ import annotations

import shlex
import tomllib
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, get_args, get_type_hints

import msgspec
from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from raebyes.link import RaebyesError
from raebyesd.checks.model import Check
from raebyesd.confinement.settings import Network, Settings
from raebyesd.limits import BreakerLimits, FreshnessLimits, HubLimits, Seconds, VaultLimits
from raebyesd.rules import codes
from raebyesd.workspace import ignore

CONF = ".raebyes/raebyes.conf"
VERSION = 1
LARGEST = 128 << 10
MOST_PATTERNS = 1000  # in one list
MOST_DOTS = 2000  # in one line, because tomllib takes quadratic time over a dotted key


class Exemption(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[exception]]` of the conf."""

    code: str
    path: str
    reason: str


class McpTool(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[[mcp_tool]]`. Past `kind`, each field is the name of one of the tool's arguments."""

    name: str
    kind: Literal["read", "write", "edit", "move", "delete", "shell", "other"]
    path: str = "path"
    content: str = "content"
    old: str = "old"
    new: str = "new"
    to: str = "to"
    command: str = "command"
    cwd: str = "cwd"


class Conf(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    checks: tuple[Check, ...] = msgspec.field(default=(), name="check")
    exceptions: tuple[Exemption, ...] = msgspec.field(default=(), name="exception")
    mcp_tools: tuple[McpTool, ...] = msgspec.field(default=(), name="mcp_tool")
    inert: tuple[str, ...] = (
        *("*.md", "*.rst", "*.adoc", "LICENSE", "LICENSE.txt", "NOTICE", "AUTHORS"),
        *("*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.webp", "*.ico"),
    )
    generated: tuple[str, ...] = ()
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 2
    # Below the client's own time-out for a hook, past which it would end the turn in silence.
    stop_wait: Annotated[float, msgspec.Meta(ge=0, le=570)] = 300
    replay_all_under: Seconds = 5
    probe_seconds: Seconds = 60
    idle_exit: Seconds = 14_400
    breaker: BreakerLimits = BreakerLimits()
    freshness: FreshnessLimits = FreshnessLimits()
    hubs: HubLimits = HubLimits()
    vault: VaultLimits = VaultLimits()
    confinement: Settings = Settings()

    def with_network(self, network: Network) -> Conf:
        """For every check, whatever the tables say."""
        checks = (
            replace(each, confinement=replace(each.confinement, network=network)) for each in self.checks
        )
        return replace(self, checks=tuple(checks), confinement=replace(self.confinement, network=network))


@lru_cache(maxsize=32)
def globs(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return ignore.globs(patterns)


@lru_cache(maxsize=8)
def parse_conf(content: bytes | None, name: str = CONF) -> Conf:
    if content is None:
        raise RaebyesError(f"There is no {CONF}. Run `raebyes init` first.")
    try:
        if len(content) > LARGEST or any(line.count(b".") > MOST_DOTS for line in content.splitlines()):
            raise ValueError(f"it is larger than {LARGEST >> 10} KB, or a line has over {MOST_DOTS} dots")
        data = tomllib.loads(content.decode("utf-8-sig"))
        if data.get("version", VERSION) != VERSION:
            raise ValueError(f"its version is {data['version']!r}, and this RAEBYES reads version {VERSION}")
        conf = _handed_down(msgspec.convert(data, Conf), data)
        _validate(conf)
    except UnicodeDecodeError as error:
        raise RaebyesError(f"{name} is not UTF-8 ({error}). Save it as UTF-8.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RaebyesError(f"{name} is not valid: {error}{_choices(error)}") from error
    return conf


def _choices(error: Exception) -> str:
    """msgspec names a wrong word and its key, but none of the right ones."""
    key = str(error).rstrip("`").rpartition(".")[2]
    for table in (Check, McpTool, Settings) if str(error).startswith("Invalid enum value") else ():
        if words := get_args(get_type_hints(table).get(key)):
            return f". It takes one of: {', '.join(words)}."
    return ""


def _handed_down(conf: Conf, data: dict[str, Any]) -> Conf:
    """Each check carries its confinement, so that no way of running it can leave that out."""
    tables = (data.get("confinement", {}) | each.get("confinement", {}) for each in data.get("check", ()))
    checks = (
        replace(check, confinement=msgspec.convert(table, Settings))
        for check, table in zip(conf.checks, tables, strict=True)
    )
    return replace(conf, checks=tuple(checks))


def conf_or_default(content: bytes | None) -> Conf:
    """For the rules, which also run where there is no conf. One that cannot be read allows nothing."""
    try:
        return parse_conf(content)
    except RaebyesError:
        return Conf()


def _validate_exception(exception: Exemption) -> None:
    code, path = exception.code, PurePosixPath(exception.path)
    if not code.startswith("ERR_") or code not in vars(codes):
        raise ValueError(f"an exception names {code!r}, which is not the code of a rule")
    if str(path) != exception.path or path.is_absolute() or not path.name or "*" in exception.path:
        raise ValueError(f"the exception from {code} needs one file's path from the root, with no pattern")
    if not exception.reason.strip():
        raise ValueError(f"the exception from {code} for {path} gives no reason")


def _validate(conf: Conf) -> None:
    for exception in conf.exceptions:
        _validate_exception(exception)
    for patterns in (conf.inert, conf.generated):
        if len(patterns) > MOST_PATTERNS:
            raise ValueError(f"a list has more than {MOST_PATTERNS} patterns")
        globs(patterns)
    if len({check.name for check in conf.checks}) < len(conf.checks):
        raise ValueError("two checks have the same name")
    for check in conf.checks:
        for pattern in check.copy:
            path = PurePosixPath(pattern)
            stray = any(part == ".." or ("**" in part and part != "**") for part in path.parts)
            if stray or path.is_absolute() or not path.parts or "\0" in pattern:
                raise ValueError(
                    f"the check {check.name!r} copies {pattern!r}: no pattern inside the project"
                )
        for command in (check.command, *check.aliases, *filter(None, [check.wrapper])):
            try:
                shlex.split(command)[0]
            except (ValueError, IndexError) as error:
                raise ValueError(
                    f"the check {check.name!r} has an unreadable command: {command!r}"
                ) from error
