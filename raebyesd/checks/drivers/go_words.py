"""The command line of `go test`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

# These choose the packages' files, so `go list` needs them too.
CHOOSE_FILES = frozenset({"tags", "mod", "modfile", "overlay", "race", "msan", "asan", "compiler"})
_SWITCHES = frozenset(
    "a asan artifacts benchmem buildvcs c cover failfast fullpath h help i json linkshared modcacherw "  # noqa: SIM905
    "msan n race short trimpath v work x".split()
)
_VALUED = frozenset(
    "C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode "  # noqa: SIM905
    "coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags "
    "installsuffix ldflags list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o "
    "outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet".split()
)


class Words(NamedTuple):
    flags: dict[str, str]
    packages: list[str]
    # What go hands to the test binary unread.
    rest: list[str]

    def on(self, flag: str) -> bool:
        return self.flags.get(flag, "false") not in ("false", "0", "")

    def spelled(self) -> list[str]:
        names = sorted(self.flags, key=lambda name: name != "C")  # go takes -C only in first place
        flags = (f"-{name}" if self._is_bare(name) else f"-{name}={self.flags[name]}" for name in names)
        return [*flags, *self.packages, *self.rest]

    def _is_bare(self, name: str) -> bool:
        return name in _SWITCHES and self.flags[name] == "true"


def read(arguments: Sequence[str]) -> Words:
    """`arguments` follow the word `test`."""
    words, left = Words({}, [], []), list(arguments)
    while left:
        word = left.pop(0)
        name, joined, value = word.lstrip("-").removeprefix("test.").partition("=")
        if not word.startswith("-"):
            (words.rest if words.rest else words.packages).append(word)
        elif name in ("args", ""):
            words.rest.extend([word, *left])
            break
        elif name in _SWITCHES or (joined and name in _VALUED):
            words.flags[name] = value if joined else "true"
        elif name in _VALUED and left:
            words.flags[name] = left.pop(0)
        else:
            words.rest.append(word)
    return words
