"""Failures that come of a name or a signature that is no longer there, and say nothing about behaviour."""

from __future__ import annotations

import re
from collections.abc import Collection

from raebyesd.checks.model import Result

_LOOKUP_ERRORS = frozenset(
    {"AttributeError", "CompileError", "ImportError", "ModuleNotFoundError", "NameError"}
    | {"ReferenceError", "SyntaxError", "TypeError"}
)
_NAMED = re.compile(
    r"""['"`]([\w./:@-]+)['"`]|has no attribute (\w+)|(?:undefined:|unknown field) ([\w.]+)"""
    r"|\b(\w+)\)? (?:undefined \(|is not (?:a function|a constructor|defined))"
)
_MISSING_MODULE = re.compile(r"Cannot find (?:module|package)|Failed to (?:load url|resolve import)")


def wanted(result: Result, gone: Collection[str]) -> set[str]:
    """Those of the names that the source gave up for want of which this failed."""
    if "::" in result.id and result.error not in _LOOKUP_ERRORS and not _lacks_module(result):
        return set()
    named = (re.split(r"[./:]", "".join(found)) for found in _NAMED.findall(result.message))
    return {name.rpartition(".")[2] for name in gone} & {part for parts in named for part in parts}


def is_out_of_reach(result: Result, earlier: Collection[Result]) -> bool:
    """Whether a test can no longer get at the source: it has moved, or takes other arguments."""
    if _lacks_module(result):
        return True
    arguments = result.error == "CompileError" or (
        result.error == "TypeError" and "argument" in result.message
    )
    return arguments and all(each.error != result.error for each in earlier)


def _lacks_module(result: Result) -> bool:
    return result.error in ("ImportError", "ModuleNotFoundError") or bool(
        _MISSING_MODULE.search(result.message)
    )
