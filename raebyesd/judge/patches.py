"""A tree and a patch give a new tree. Git reads the patch, in a copy of just the files that it names."""

from __future__ import annotations

import codecs
import os
import posixpath
import re
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.trees import EXECUTABLE, FILE, SYMLINK, Entry, Tree
from raebyesd.workspace import git
from raebyesd.workspace.ignore import folders_above
from raebyesd.workspace.scratch import scratch_copy
from raebyesd.workspace.store import Store

_VERBATIM = ("core.autocrlf=false", "core.attributesFile=/dev/null", "apply.ignoreWhitespace=no")
_TARGET = re.compile(rb'(?m)^--- .*\n\+\+\+ "?([^\t\n"]+)')
_COLOUR = rb"\x1b\[[\d;]*m"
_CONTEXT = re.compile(rb"(?m)^@@ .*\n(?:[-+\\].*\n)* ")
# `strip` takes the empty lines that end a hunk or a binary patch. Git passes over any to spare.
_LOST_END = b"\n" * 20


class Unusable(RaebyesError):
    """The patch does not apply."""


class Outside(Unusable):
    def __init__(self, path: str) -> None:
        super().__init__(f"It reaches outside the tree, with {path}.")


def patched(tree: Tree, patch: bytes, store: Store) -> Tree:
    """The new contents go into the store, from which `tree` must load too."""
    patch = _as_git_wrote_it(patch)
    try:
        return _applied(tree, patch, store)
    except Outside:
        raise
    except Unusable:
        return _applied(tree, patch.replace(b"\r\n", b"\n"), store, any_line_ends=True)


def read_entry(file: Path, store: Store) -> Entry | None:
    if file.is_symlink():
        return Entry(SYMLINK, store.add(os.fsencode(os.readlink(file))))
    if not file.is_file():
        return None
    return Entry(EXECUTABLE if file.stat().st_mode & 0o100 else FILE, store.add(file.read_bytes()))


def _as_git_wrote_it(patch: bytes) -> bytes:
    """Undoes what PowerShell, a terminal, an editor or the clipboard did to it."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        patch = patch.decode("utf-16", errors="replace").encode()
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if re.search(rb"(?m)^%b(?:diff --git|\+\+\+) " % _COLOUR, patch):
        patch = re.sub(_COLOUR, b"", patch)
    header = re.search(rb"(?m)^(?:diff --git|\+\+\+) .*\n", patch)
    if header and header[0].endswith(b"\r\n"):
        patch = patch.replace(b"\r\n", b"\n")
    return patch + _LOST_END


def _applied(tree: Tree, patch: bytes, store: Store, *, any_line_ends: bool = False) -> Tree:
    with scratch_copy(Tree.of({}), store, Path("patch"), ()) as desk:
        git.ask(desk, "init", "-q", "--template=")
        (desk / "patch").write_bytes(patch)
        bare = () if _CONTEXT.search(patch) else ("--unidiff-zero",)
        options = (f"-p{_prefix(tree, patch)}", *bare, str(desk / "patch"))
        # A rename's old name shows only in reverse.
        rows = _git_apply(desk, "--numstat", "-z", *options) + _git_apply(desk, "--numstat", "-zR", *options)
        paths = {row.split("\t", 2)[2] for row in rows.split("\0") if row}
        _require_inside(tree, paths)
        old = {path: tree.content(path) for path in paths if any_line_ends and path in tree}
        crlf = {path for path, text in old.items() if 0 < text.count(b"\r\n") == text.count(b"\n")}
        part = Tree({path: tree.entries[path] for path in paths if path in tree}, tree.load)
        part = part.with_files({path: old[path].replace(b"\r\n", b"\n") for path in crlf})
        with scratch_copy(part, store, Path("files"), ()) as copy:
            _git_apply(copy, *options, repository=desk)
            for file in (copy / path for path in crlf):
                if file.is_file() and not file.is_symlink():
                    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
            after = tree.with_entries({path: read_entry(copy / path, store) for path in paths})
    _require_sound(after, paths)
    return after


def _git_apply(folder: Path, *arguments: str, repository: Path | None = None) -> str:
    settings = [f"--git-dir={repository or folder}/.git", f"--work-tree={folder}"]
    settings += (word for each in _VERBATIM for word in ("-c", each))
    code, output, complaint = git.attempt(folder, *settings, "apply", "--whitespace=nowarn", *arguments)
    # Git passes over a damaged binary patch and all after it, and exits with 0.
    if code or complaint.startswith("error"):
        first = next((line for line in complaint.splitlines() if not line.startswith("warning")), "")
        raise Unusable(f"It does not apply: {re.sub(r'^(error|fatal): | [(]allow with.*', '', first)}.")
    return os.fsdecode(output)


def _prefix(tree: Tree, patch: bytes) -> int:
    """How many leading folders, such as `a/`, are no part of its paths."""
    targets = [os.fsdecode(each) for each in _TARGET.findall(patch) if each != b"/dev/null"]
    if outer := [each for each in targets if each.startswith(("/", "../"))]:
        raise Outside(outer[0])
    if b"diff --git " in patch:
        return 0 if re.search(rb"(?m)^diff --git (.+) \1$", patch) else 1
    stripped = any(each.startswith("b/") or each.partition("/")[2] in tree for each in targets)
    return 1 if stripped and not any(each in tree for each in targets) else 0


def _require_inside(tree: Tree, paths: set[str]) -> None:
    for path in sorted(paths):
        parts = {part.lower() for part in path.split("/")}
        above = {each.rstrip("/") for each in folders_above([path])} - paths
        if parts & {"", "..", ".git"} or any(_is_link(tree, each) for each in above):
            raise Outside(path)


def _require_sound(after: Tree, paths: set[str]) -> None:
    """What git could not see in a copy of a few files."""
    folders = folders_above(after.entries)
    for path in sorted(paths & after.entries.keys()):
        if f"{path}/" in folders or any(each[:-1] in after for each in folders_above([path])):
            raise Unusable(f"It does not apply: with {path}, a file and a folder would have one name.")
        if _is_link(after, path):
            target = posixpath.join(posixpath.dirname(path), os.fsdecode(after.content(path)))
            if posixpath.normpath(target).partition("/")[0] in ("", "..", ".git"):
                raise Outside(f"the link {path}")


def _is_link(tree: Tree, path: str) -> bool:
    return path in tree and tree.entries[path].mode == SYMLINK
