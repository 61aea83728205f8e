"""A page gets passed around, and shell commands hold secrets. So by default it has only their outline."""

from __future__ import annotations

import re

MASK = "•••"

# Plain words, then perhaps a subcommand that is well known. Any other argument could be a password.
_ASSIGNMENTS = re.compile(r"""\s*(?:\w+=(?:[\w./:-]*|"[^"\\$`]*"|'[^']*')\s+)*""")
_PROGRAM = re.compile(r"(?:[\w.-]*/)*[A-Za-z][\w.-]{0,30}(?=\s|$)")
_SUBCOMMAND = re.compile(r" +(?:-m +)?[a-z][a-z-]{0,15}(?=\s|$)")
_WITH_SUBCOMMANDS = re.compile(r"git|make|npm|pnpm|yarn|cargo|go|uv|pip3?|poetry|docker|raebyes|python[\d.]*")
# How the breaker quotes a command.
_QUOTED = re.compile(r"`(.{1,200})`(?= failed (?:\d+ times|on both))")
_TOKENS = re.compile(
    r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AKIA|AIza|eyJ)[\w.-]{16,}"
    r"|(?<=://)[^/\s:@]{1,100}:[^/\s@]{1,200}(?=@)"
)
_NAMED = re.compile(
    r"""(?i)((?:token|secret|password|passwd|key)\w{0,20}=|--[\w-]{0,20}(?:token|secret|password|key) +"""
    r"""|bearer +|basic +)(?:"[^"]*"|'[^']*'|[^\s"']+)"""
)


def outline(command: str) -> str:
    skipped = _ASSIGNMENTS.match(command)
    start = skipped.end() if skipped else 0
    if not (program := _PROGRAM.match(command, start)):
        return "…"
    takes_one = _WITH_SUBCOMMANDS.fullmatch(program[0].rpartition("/")[2])
    end = ((takes_one and _SUBCOMMAND.match(command, program.end())) or program).end()
    return command[start:end] + (" …" if command[end:].strip() else "")


def command(text: str, *, whole: bool) -> str:
    return _NAMED.sub(rf"\1{MASK}", text) if whole else outline(text)


def prose(text: str, *, whole: bool) -> str:
    """Any text on the page: a message may quote a command, and code may hold a token."""
    return _TOKENS.sub(MASK, _QUOTED.sub(lambda found: f"`{command(found[1], whole=whole)}`", text))
