"""A term as text, to show a person the values behind an assertion whose own line did not change."""

from __future__ import annotations

from raebyesd.languages.terms import Term

_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}
_FORMS = {
    "attr": "{0}.{text}",
    "index": "{0}[{1}]",
    "kw": "{text}={0}",
    "pair": "{0}: {1}",
    "cmp": "{0} {text} {1}",
    "bin": "({0} {text} {1})",
    "not": "not {0}",
    "choice": "({1} if {0} else {2})",
    "near": "{0} == {1} (abs={2}, rel={3})",
    "raises": "{0} raises {1}",
    **dict.fromkeys(["twin", "after", "runs", "field"], "{0}"),
}
_OPERATORS = {"attr", "index", "cmp", "bin", "not", "near"}
_UNBRACKETED = {"cmp", "not", "near"}
_MAX_PARTS = 40


def render(term: Term, depth: int = 6, *, modules: bool = False) -> str:
    if term.op in ("str", "bytes"):
        return repr(term.text)
    if term.op in ("num", "const"):
        return term.text
    if term.op in ("ref", "lib", "kind", "given", "routine", "double", "mock"):
        return (term.text if modules else term.name) or "lambda"
    if not depth:
        return "…"
    parts = [
        ("({})" if term.op in _OPERATORS and arg.op in _UNBRACKETED else "{}").format(
            render(arg, depth - 1, modules=modules)
        )
        for arg in term.args[:_MAX_PARTS]
    ]
    if term.op in _FORMS and parts:
        return _FORMS[term.op].format(*parts, "", text=term.text)[:2000]
    if term.op in _BRACKETS:
        return ", ".join(parts)[:2000].join(_BRACKETS[term.op])
    head = parts.pop(0) if term.op == "call" else term.op
    return f"{head}({', '.join(parts)[:2000]})"
