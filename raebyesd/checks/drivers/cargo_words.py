"""The command line of `cargo test`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from raebyesd.checks.arguments import Arguments, parse, spelled

PACKAGES = frozenset({"-p", "--package", "--workspace", "--all", "--exclude"})
_ONE_TARGET = frozenset({"--bin", "--test", "--example", "--bench"})
TARGETS = _ONE_TARGET | {"--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc"}
_VALUED = _ONE_TARGET | {
    *("-p", "--package", "--exclude", "-F", "--features", "-j", "--jobs", "--profile", "--target", "-Z"),
    *("--target-dir", "--manifest-path", "--message-format", "--color", "--config", "--lockfile-path"),
}
_VALUED_FOR_HARNESS = frozenset({"--skip", "--test-threads", "--color", "--format", "--logfile", "-Z"})


class Words(NamedTuple):
    toolchain: list[str]
    cargo: Arguments
    harness: Arguments

    def has(self, *names: str) -> bool:
        return any(option[0] in names for option in (*self.cargo.options, *self.harness.options))

    def options(self, without: Collection[str] = ()) -> list[str]:
        return spelled([option for option in self.cargo.options if option[0] not in without])

    def for_harness(self, *more: str, without: Collection[str] = ()) -> list[str]:
        options = spelled([option for option in self.harness.options if option[0] not in without])
        words = [*options, *self.harness.operands, *more]
        return [*self.cargo.operands, *(["--", *words] if words else [])]


def read(arguments: Sequence[str]) -> Words | None:
    """`arguments` follow the word `cargo`."""
    toolchain = [word for word in arguments[:1] if word.startswith("+")]
    rest = list(arguments[len(toolchain) :])
    at = rest.index("--") if "--" in rest else len(rest)
    cargo = parse(rest[:at], _VALUED)
    if cargo.operands[:1] not in (["test"], ["t"]):
        return None
    del cargo.operands[0]
    return Words(toolchain, cargo, parse(rest[at + 1 :], _VALUED_FOR_HARNESS))
