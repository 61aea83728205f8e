"""Why `go test ./...` on this machine would not build a file."""

from __future__ import annotations

import platform
import posixpath
import re
import sys

from raebyesd.trees import Tree

SYSTEMS = {
    *("aix", "android", "darwin", "dragonfly", "freebsd", "hurd", "illumos", "ios", "js", "linux", "nacl"),
    *("netbsd", "openbsd", "plan9", "solaris", "wasip1", "windows", "zos"),
}
_MACHINES = re.compile(r"386|amd64|arm(?:64)?|loong64|mips(?:64)?(?:le)?|ppc64(?:le)?|riscv64|s390x|wasm")
_HERE = {sys.platform, {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())}
# Any toolchain in use is past the first, and none has reached the second.
_RELEASE = re.compile(r"go1\.[1-3]?\d")
_MAX_TOKENS = 200


def hidden(path: str, tree: Tree) -> str:
    if path not in tree:
        return ""
    if re.search(r"(?:^|/)(?:[_.]|testdata/)", path):
        return "Go ignores a file or a folder of that name"
    last = posixpath.basename(path).removesuffix(".go").removesuffix("_test").split("_")[1:][-2:]
    targets = last if last and _MACHINES.fullmatch(last[-1]) else last[-1:]
    for target in targets:
        if (target in SYSTEMS or _MACHINES.fullmatch(target)) and target not in _HERE:
            return f"its file's name keeps it to {target}"
    constraint = _constraint(re.split(r"^package\b", tree.text(path), maxsplit=1, flags=re.M)[0])
    tokens = re.findall(r"[\w.]+|&&|\|\||[!()]", constraint)
    if not 0 < len(tokens) <= _MAX_TOKENS:
        return ""
    given = re.findall(r"\w+", " ".join(re.findall(r"-tags[ =](\"[^\"]*|'[^']*|\S+)", tree.text("Makefile"))))
    built = any(_any(tokens[::-1], {*_HERE, "unix", "gc", "cgo", *more}) for more in ((), given))
    return "" if built else f"its file is built only with `{constraint}`"


def _constraint(header: str) -> str:
    if found := re.search(r"^//go:build (.*)", header, re.M):
        return found[1].strip()
    lines = re.findall(r"^// *\+build (.*)", header, re.M)
    return " && ".join(f"({' || '.join(line.split()).replace(',', ' && ')})" for line in lines)


def _any(tokens: list[str], tags: set[str]) -> bool:
    """Takes tokens from the end of the list, up to a closing bracket."""
    options, wanted = [True], True
    while tokens and (token := tokens.pop()) != ")":
        if token == "||":
            options.append(True)
        elif token == "!":
            wanted = not wanted
        elif token != "&&":
            value = _any(tokens, tags) if token == "(" else token in tags or bool(_RELEASE.fullmatch(token))
            options[-1] &= value == wanted
            wanted = True
    return any(options)
