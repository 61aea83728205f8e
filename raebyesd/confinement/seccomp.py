"""A filter for two things that a guarded agent could otherwise do to processes outside.

It shares the person's terminal, into which TIOCSTI and TIOCLINUX would type a command. And `prlimit` would
let it set the daemon a limit at which the kernel kills it.
"""

from __future__ import annotations

import errno
import os
import struct

STEP = 8  # bytes an instruction

_X32 = 0x40000000
# By the kernel's name for a calling convention, the numbers of ioctl and of prlimit64.
_CONVENTIONS = {
    0xC000003E: ((16, _X32 + 514), (302, _X32 + 302)),  # x86-64
    0x40000003: ((54,), (340,)),  # i386
    0xC00000B7: ((29,), (261,)),  # arm64
    0x40000028: ((54,), (369,)),  # arm
}
_TYPING = (0x5412, 0x541C)
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _REFUSE = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x00050000 | errno.EPERM)
# Offsets in `struct seccomp_data`. An argument has two words, the low one first.
_NUMBER, _CONVENTION, _ARGUMENTS = 0, 4, 16

Steps = list[tuple[int, int, int, int]]


def knows_machine() -> bool:
    return os.uname().machine in ("x86_64", "aarch64")


def _when(offset: int, value: int, then: Steps) -> Steps:
    return [(_LOAD, 0, 0, offset), (_IF_EQUAL, 0, len(then), value), *then]


def _steps() -> Steps:
    typing = [step for request in _TYPING for step in _when(_ARGUMENTS + 8, request, [_REFUSE])]
    only_asks = _when(_ARGUMENTS + 16, 0, _when(_ARGUMENTS + 20, 0, [_ALLOW]))
    limiting = [*_when(_ARGUMENTS, 0, [_ALLOW]), *only_asks, _REFUSE]
    steps: Steps = []
    for convention, (ioctls, prlimits) in _CONVENTIONS.items():
        for numbers, rule in ((ioctls, typing), (prlimits, limiting)):
            for number in numbers:
                steps += _when(_CONVENTION, convention, _when(_NUMBER, number, rule))
    return [*steps, _ALLOW]


PROGRAM = b"".join(struct.pack("HBBI", *step) for step in _steps())
