"""The policies of a check and of a guarded agent, from what is on this machine's disk."""

from __future__ import annotations

import importlib.util
import os
import stat
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import product, starmap
from pathlib import Path

from raebyes.launch import prepare_runtime_folder
from raebyes.link import runtime_folder
from raebyes_adapters import ADAPTERS
from raebyesd.confinement import known
from raebyesd.confinement.policy import TOP, Access, Policy, access_in
from raebyesd.confinement.settings import Settings
from raebyesd.workspace import store

Name = str | Path

_PACKAGES = ("raebyes", "raebyesd", "raebyesctl", "raebyes_adapters", "raebyes_mcp")
_HOOK_FILES = tuple(path for adapter in ADAPTERS.values() for path in adapter.files)


class _Draft:
    """A later entry replaces an earlier one for the same place."""

    def __init__(self, everywhere: Access, workspace: Path, env: Mapping[str, str]) -> None:
        self.places: dict[Path, Access] = {TOP: everywhere}
        self.home = Path(env.get("HOME") or os.path.expanduser("~"))
        self._workspace = workspace

    def put(self, access: Access, names: Iterable[Name], base: Path = TOP) -> None:
        self.places |= dict.fromkeys(_resolved(names, base), access)

    def fix(self, names: Iterable[Name], base: Path = TOP) -> None:
        """Read-only, but no link makes a hidden file readable."""
        for path in _resolved(names, base):
            if path != TOP and access_in(self.places, path) == "write":
                self.places[path] = "read"

    def open(self, access: Access, names: Iterable[Name], base: Path = TOP) -> None:
        """Follows no link that lies in a writable folder, where a check may have put it."""
        for path in sorted(Path(os.path.normpath(base / name)) for name in names if _exists(base, name)):
            real = path.resolve()
            links = (each for each in (path, *path.parents) if each.is_symlink()) if real != path else ()
            if all(access_in(self.places, link.parent.resolve()) != "write" for link in links):
                self.places[real] = access

    def configure(self, settings: Settings) -> None:
        for outer in _resolved(map(self._named, settings.protect), TOP):
            self.fix([outer, *(each for each in self.places if each.is_relative_to(outer))])
        self.put("hidden", map(self._named, settings.hide))
        hidden = (path for path in map(self._named, settings.read) if not self._is_writable(path))
        self.open("read", hidden)
        for path in map(self._named, settings.write):
            with suppress(OSError):
                if not os.path.lexists(path) and not path.is_relative_to(self._workspace):
                    path.mkdir(parents=True)
        self.open("write", map(self._named, settings.write))

    def _is_writable(self, path: Path) -> bool:
        return access_in(self.places, Path(os.path.realpath(path))) == "write"

    def _named(self, name: str) -> Path:
        return self.home / name[2:] if name.partition("/")[0] == "~" else self._workspace / name


def for_check(
    root: Path, workspace: Path, folder: str, env: Mapping[str, str], settings: Settings, own: Iterable[Path]
) -> Policy:
    """`root` is the workspace or a scratch copy, which links to the workspace's ignored files."""
    draft, gits = _Draft("read", workspace, env), _git_folders(workspace)
    draft.put("write", (*known.SYSTEM, tempfile.gettempdir(), root, workspace, *gits))
    _make_caches(draft.home, env, {root, root / folder})
    draft.open("write", (*_under_xdg(known.CACHES, env), *_moved_caches(env)), draft.home)
    cargo = draft.home / env.get("CARGO_HOME", ".cargo")
    draft.put("hidden", _under_xdg(known.CREDENTIALS, env), draft.home)
    draft.put("hidden", known.CARGO_SECRETS, cargo)
    draft.put("hidden", (*_ours(gits), *_for_user((*known.TERMINALS, *known.SESSION))))
    draft.put("hidden", filter(None, [os.environ.get("SSH_AUTH_SOCK")]))
    draft.fix(known.CARGO_FIXED, cargo)
    draft.fix(_code(root, workspace))
    for each in {root, workspace}:
        draft.fix((".raebyes", *_HOOK_FILES, *_git_fixtures(each, _git_folders(each))), each)
    _restrain_root(draft)
    draft.put("write", (root, *own))
    draft.configure(settings)
    return Policy(places=draft.places, network=settings.network)


def for_agent(workspace: Path, protected: Iterable[str], writable: Iterable[str], *, nesting: bool) -> Policy:
    """An agent keeps all that its user has, but for what governs it."""
    draft, gits = _Draft("write", workspace, os.environ), _git_folders(workspace)
    draft.put("hidden", _for_user(known.TERMINALS))
    if os.geteuid():
        # In a user namespace root's files seem to be nobody's, and ssh will not start with such a one here.
        draft.put("hidden", ["/etc/ssh/ssh_config.d"])
    draft.fix((*_ours(gits), *_git_fixtures(workspace, gits), *_code(workspace, workspace)))
    draft.fix(_under_xdg((".gitconfig", ".config/git"), os.environ), draft.home)
    # The whole folder, or a file that switches the hooks off could be made beside them.
    hooks = (each.hooks.path for each in ADAPTERS.values() if each.hooks)
    folders = (os.path.dirname(path) for path in hooks if (workspace / path).exists())
    draft.fix((".raebyes", *folders, *protected), workspace)
    if sys.prefix != sys.base_prefix and not Path(sys.prefix).resolve().is_relative_to(workspace):
        draft.fix([sys.prefix])
    _restrain_root(draft)
    draft.configure(Settings(write=tuple(writable)))
    return Policy(places=draft.places, role="agent", nesting=nesting)


def _exists(base: Path, name: Name) -> bool:
    return os.path.exists(os.path.join(base, name))


def _resolved(names: Iterable[Name], base: Path) -> Iterator[Path]:
    return (Path(os.path.realpath(base / name)) for name in names if _exists(base, name))


def _for_user(names: Iterable[str]) -> Iterator[str]:
    return (name.format(uid=os.getuid()) for name in names)


def _ours(gits: Iterable[Path]) -> Iterator[Name]:
    """The sockets, and the stores of every workspace."""
    prepare_runtime_folder()
    yield from (runtime_folder(), store.home())
    for folder in gits:
        with suppress(OSError):
            pinned = Path(_line_in(folder / store.PIN))
            if (pinned / "store.sqlite").exists():
                yield pinned


def _git_folders(workspace: Path) -> list[Path]:
    """A linked worktree's own and its repository's. Asking git would double what confinement costs."""
    own = common = workspace / ".git"
    with suppress(OSError, ValueError):
        if own.is_file():
            own = common = workspace / _line_in(own).removeprefix("gitdir: ")
            if _exists(own, "commondir"):
                common = own / _line_in(own / "commondir")
        if _exists(own, "HEAD") and _exists(common, "objects"):
            return list(dict.fromkeys([own.resolve(), common.resolve()]))
    return []


def _line_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")


def _git_fixtures(workspace: Path, gits: Iterable[Path]) -> Iterator[Path]:
    """Each could have the daemon's git, or the person's, run a program."""
    if (workspace / ".git").is_file():
        yield workspace / ".git"
    names = ("hooks", "config", "config.worktree", "commondir", store.PIN)
    yield from (folder / name for folder in gits for name in names)


def _code(root: Path, workspace: Path) -> Iterator[Path]:
    """RAEBYES's own, unless it is what the project builds."""
    for folder in _package_folders():
        sources = folder.is_relative_to(root) or folder.is_relative_to(workspace)
        if not sources or folder.parent.name == "site-packages":
            yield folder


@cache
def _package_folders() -> list[Path]:
    found = (importlib.util.find_spec(name) for name in _PACKAGES)
    return [Path(spec.origin).resolve().parent for spec in found if spec and spec.origin]


def _under_xdg(names: Collection[str], env: Mapping[str, str]) -> list[str]:
    """Each where it is by default, and where a variable has moved it."""
    moves = [(usual, env[name]) for name, usual in known.XDG.items() if env.get(name)]
    return [*names, *(new + name[len(old) :] for old, new in moves for name in names if name.startswith(old))]


def _moved_caches(env: Mapping[str, str]) -> list[str]:
    named = [env.get(name, "") for name in known.VARIABLES]
    named += (f"{each}/pkg" for each in env.get("GOPATH", "").split(os.pathsep) if each)
    named += (f"{env[name]}/store" for name in ("PNPM_HOME",) if env.get(name))
    return [each for each in named if os.path.isabs(each)]


def _make_caches(home: Path, env: Mapping[str, str], folders: Collection[Path]) -> None:
    """A rule can only name a place that exists."""
    needed = [name for name, signs in known.MADE.items() if any(starmap(_exists, product(folders, signs)))]
    for name in (".cache", *needed, *_moved_caches(env)):
        with suppress(OSError, ValueError):
            if home.is_dir() and not _exists(home, name):
                (home / name).mkdir(parents=True)


def _restrain_root(draft: _Draft) -> None:
    if os.geteuid() == 0 and sys.platform == "linux":
        draft.fix(known.ROOTS_SETTINGS)
        draft.put("hidden", (*known.ROOTS_SOCKETS, *_disks()))


@cache
def _disks() -> list[Path]:
    return [each for each in Path("/dev").iterdir() if stat.S_ISBLK(each.lstat().st_mode)]
