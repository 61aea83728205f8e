"""The validator wall: every path that the model names, and every byte that it writes, passes here."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from raebyes.link import RaebyesError
from raebyes_adapters import patches
from raebyes_agent import files
from raebyes_agent.files import FILE, Content, Steps

MOST_FILE_BYTES = 2_000_000
MOST_PATCH_BYTES = 200_000
MOST_PATCHED_FILES = 50
MOST_PATH = 1000

_CREDENTIALS = re.compile(
    r"""(?ix) (?:^|/) (?:
        \.env(?!\.(?:example|sample|template|dist)$)(?:\.[^/]*|rc)?
      | [^/]*\.(?:pem|key|p12|pfx|jks|kdbx|tfstate) | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
      | \.?credentials(?:\.(?:json|toml|ya?ml))? | secrets\.(?:json|toml|ya?ml)
      | \.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token) | \.\w+_history
    )$
    | (?:^|/) \.(?:ssh|aws|azure|gnupg|kube|docker|password-store|config/(?:gh|gcloud))(?:/|$)
    | ^/(?:proc|sys|dev)/"""
)
# A chat template would take `<|end|>` in a file for the end of the message.
_MARKER, _DEFUSED = "<|", "<\u200b|"


class Refused(RaebyesError):
    """The action did nothing. The text tells the model what to do instead."""


def is_credential(path: str) -> bool:
    return bool(_CREDENTIALS.search(path))


def untrusted(text: str) -> str:
    """No text can hold its own digest, so none can close its label."""
    tag = f"untrusted-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def for_model(text: str) -> str:
    return text.encode(errors="replace").decode().replace(_MARKER, _DEFUSED)


def from_model(text: str) -> str:
    return text.replace(_DEFUSED, _MARKER)


class Wall:
    def __init__(self, root: Path, origin: Path, ignores: Callable[[str], bool], read_outside: bool) -> None:
        """`root` is a copy of `origin`. An absolute path into either means the copy's file."""
        self.root = root
        self._origin = origin
        self._ignores = ignores
        self._read_outside = read_outside
        self._seen: dict[Path, bytes] = {}

    def name(self, given: str) -> str:
        """From the root, where it begins with `..` if it leaves."""
        if len(given) > MOST_PATH or not given.isprintable():
            raise Refused(f"That is no path: it has a control character, or over {MOST_PATH} characters.")
        top = self.root if Path(given).is_relative_to(self.root) else self._origin
        return os.path.relpath(top / given, top)

    def readable(self, given: str) -> Path:
        name = self.name(given)
        file = Path(os.path.realpath((self._origin if _leaves(name) else self.root) / name))
        inside = file.is_relative_to(self.root)
        real = os.path.relpath(file, self.root) if inside else str(file)
        _require_no_secret(name, real)
        if not self._read_outside and (not inside or self._ignores(real)):
            raise Refused(f"{given} is outside the project, or git ignores it. You may not read that.")
        if not os.path.isfile(file):
            raise Refused(f"{given} is no file. print_tree lists the files, with paths from the root.")
        if file.stat().st_size > MOST_FILE_BYTES:
            raise Refused(f"{given} is over {MOST_FILE_BYTES:,} bytes, which is too large to open.")
        return file

    def show(self, file: Path) -> bytes:
        """Its bytes, which the model may edit from now on."""
        data = file.read_bytes()
        self._seen[file] = hashlib.sha256(data).digest()
        return data

    def writable(self, given: str) -> str:
        name = self.name(given)
        if _leaves(name):
            raise Refused(f"{given} is outside the project. Give a path from its root.")
        _require_no_secret(name)
        if name.split("/")[0].lower() == ".raebyes":
            raise Refused(f"{given} is the supervisor's own. If it must change, concede and say so.")
        if os.path.realpath(self.root / name) != str(self.root / name):
            raise Refused(
                f"{given} is a link, or lies behind one. Patch the project's file by its real path."
            )
        if os.path.isdir(self.root / name):
            raise Refused(f"{given} is a folder. Name a file.")
        if self._ignores(name):
            raise Refused(f"Git ignores {given}, so a change to it would be lost. Patch the source instead.")
        return name

    def steps(self, patch: str) -> Steps:
        """What the patch would do. One bad path, stale file or misfit refuses the whole."""
        if re.search("[\ud800-\udfff]", patch):
            raise Refused("The patch has half of a surrogate pair, which no file can hold.")
        if len(patch.encode()) > MOST_PATCH_BYTES:
            raise Refused(f"The patch is over {MOST_PATCH_BYTES:,} bytes. Send it in smaller parts.")
        before: dict[str, Content | None] = {}
        after: dict[str, Content | None] = {}
        try:
            if len(operations := patches.parse(patch)) > MOST_PATCHED_FILES:
                raise Refused(f"A patch may name {MOST_PATCHED_FILES} files. Send it in smaller parts.")
            for each in operations:
                source, target = self.writable(each.path), self.writable(each.target)
                for path in {source, target} - before.keys():
                    before[path] = after[path] = self._as_last_seen(path)
                old, after[source] = after[source], None
                data = each.result(old and old.data)
                after[target] = None if data is None else Content(old.mode if old else FILE, data)
        except patches.PatchError as error:
            raise Refused(f"{error}\nNothing was changed.") from error
        if not (steps := {path: (old, after[path]) for path, old in before.items() if old != after[path]}):
            raise Refused("That patch changes nothing. Mark old lines with - and new ones with +.")
        return steps

    def write(self, steps: Steps) -> None:
        files.swap(self.root, steps)
        for path in (path for path, (_, new) in steps.items() if new):
            self.show(self.root / path)

    def _as_last_seen(self, path: str) -> Content | None:
        content, seen = files.read(self.root / path), self._seen.get(self.root / path)
        if content and content.data and hashlib.sha256(content.data).digest() != seen:
            state = "has changed since you opened it" if seen else "exists, and you have not opened it"
            raise Refused(f"{path} {state}. Nothing was changed. Call open_file, then send the patch again.")
        return content


def _leaves(name: str) -> bool:
    return name.split("/")[0] == ".."


def _require_no_secret(*names: str) -> None:
    if any(is_credential(name) or ".git" in name.lower().split("/") for name in names):
        raise Refused(f"{names[0]} may hold credentials, so it is closed to you. Go on without it.")
