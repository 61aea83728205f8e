"""What `#[cfg(...)]` comes to in a plain `cargo test` on Linux or macOS."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

# `None` is for what depends on the machine or on flags.
Known = Mapping[str, bool | None]

_TOKEN = re.compile(r'\w+(?:\s*=\s*"[^"]*")?|[()]')
_SETTLED: Known = {
    **dict.fromkeys(["unix", "debug_assertions", "true", 'target_family="unix"'], True),
    **dict.fromkeys(['target_os="linux"', 'target_os="macos"', "doctest"], None),
}
_OPEN = (
    *("target_arch=", "target_env=", "target_pointer_width=", "target_endian=", "target_has"),
    *("target_feature=", "target_vendor=", "panic="),
)
_MAX_TOKENS = 400


def holds(predicate: str, known: Known) -> bool | None:
    """A name that neither the compiler nor `known` sets is false, as it is for the compiler."""
    tokens = ["".join(each.split()) for each in _TOKEN.findall(predicate)]
    return _all(list(_operands(iter(tokens), known))) if len(tokens) <= _MAX_TOKENS else None


def needs_test(predicate: str) -> bool:
    """Whether it can hold only in a build for tests."""
    names = {"".join(each.split()) for each in _TOKEN.findall(predicate)}
    open_names = dict.fromkeys(names)
    return not names.isdisjoint(("test", "doctest")) and (
        holds(predicate, open_names | {"test": False, "doctest": False}) is False
    )


def _operands(tokens: Iterator[str], known: Known) -> Iterator[bool | None]:
    for token in tokens:
        if token == ")":
            return
        if token in ("all", "any", "not") and next(tokens, "") == "(":
            inner = list(_operands(tokens, known))
            yield (
                _all(inner)
                if token == "all"
                else _not(_all([_not(each) for each in inner] if token == "any" else inner))
            )
        elif token in known:
            yield known[token]
        else:
            yield _SETTLED.get(token, None if token.startswith(_OPEN) else False)


def _all(values: list[bool | None]) -> bool | None:
    return False if False in values else None if None in values else True


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value
