"""Calls that are only another way to write a literal."""

from __future__ import annotations

import textwrap

from raebyesd.languages.terms import Term, call, callee_of
from raebyesd.languages.values import filled, formatted, split_arguments, text_of


def worked_out(made: Term) -> Term | None:
    """The literal that a call is another spelling of."""
    callee, (args, keywords) = made.args[0], split_arguments(made.args[1:])
    name = callee_of(made)
    if name in ("str", "repr") and len(args) == 1:
        return text_of(args[0], quoted=name == "repr")
    if name == "textwrap.dedent" and [arg.op for arg in args] == ["str"]:
        return Term("str", textwrap.dedent(args[0].text))
    if callee.op == "attr" and callee.text == "join" and callee.args[0].op == "str" and len(args) == 1:
        pieces = args[0].args if args[0].op in ("list", "tuple") else ()
        if pieces and all(piece.op == "str" for piece in pieces):
            return formatted([part for piece in pieces for part in (callee.args[0], piece)][1:])
    if name == "dict" and not args:
        return Term("dict", "", (Term("pair", "", [Term("str", k), v]) for k, v in keywords.items()))
    if callee_of(callee) == "functools.partial" and len(callee.args) > 1:
        return call(*callee.args[1:], *made.args[1:])
    if callee.op == "attr" and callee.text == "format" and callee.args[0].op == "str":
        return filled(callee.args[0].text, {str(at): arg for at, arg in enumerate(args)} | keywords)
    return None
