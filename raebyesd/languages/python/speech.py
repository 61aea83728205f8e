"""Code that only prints or logs."""

from __future__ import annotations

import re

from raebyesd.languages.python.syntax import last_name, own_parts
from raebyesd.languages.terms import NONE, NOTHING, Term, walk

_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_LOGGER = re.compile(r"(?:^|_|get)log(?:ger|ging)?$", re.I)
_CONSOLE = {"stdout", "stderr"}
_FORMATTERS = {"len", "str", "repr", "format", "join", "getLogger", "upper", "lower", "strip"}


def _speaks(statement: Term) -> bool:
    if statement.op != "do" or statement.args[0].op != "call":
        return False
    callee, *arguments = statement.args[0].args
    if callee.op != "attr":
        files = (each.args[0] for each in arguments if each.op == "kw" and each.text == "file")
        return callee.text in ("print", "pprint") and all(each.text in _CONSOLE for each in files)
    receiver = last_name(callee.args[0])
    return receiver in _CONSOLE or (callee.text in _LEVELS and bool(_LOGGER.search(receiver)))


def is_chatter(statement: Term) -> bool:
    """Whether a statement prints or logs, and has no work done in its arguments."""
    calls = (part for part in walk(*statement.args[:1]) if part.op == "call" and part != statement.args[0])
    return _speaks(statement) and all(last_name(each) in _FORMATTERS for each in calls)


def only_speaks(body: Term) -> bool:
    """Whether output is all that comes of a body, however it is put together."""
    parts = list(own_parts(body))
    return any(map(_speaks, parts)) and not any(map(_acts, parts))


def consults(body: Term) -> bool:
    """Whether a body calls other code outside its lines of output, which may be work or only wording."""
    heads = (part.args[0] for part in own_parts(body) if part.op in ("assign", "if", "while", "item"))
    return any(part.op == "call" and last_name(part) not in _FORMATTERS for part in walk(*heads))


def _acts(part: Term) -> bool:
    if part.op == "do":
        return not _speaks(part) and not _gathers(part.args[0])
    if part.op == "assign":
        return any(each.op in ("attr", "index") for each in part.args[1:])
    return part.op in ("raise", "yield", "Global") or (
        part.op == "return" and part.args[0] not in (NONE, NOTHING)
    )


def _gathers(value: Term) -> bool:
    callee = value.args[0] if value.op == "call" else NOTHING
    return callee.op == "attr" and callee.text == "append" and callee.args[0].op == "name"
