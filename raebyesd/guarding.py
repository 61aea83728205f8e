"""`raebyes guard`: a whole agent, kept by the kernel from what governs it."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from raebyes import launch
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes_adapters import ADAPTERS
from raebyesd.conf import CONF, parse_conf
from raebyesd.confinement import bubblewrap, landlock, namespaces, places, seccomp
from raebyesd.confinement.cell import Cell
from raebyesd.confinement.mechanisms import Mechanism
from raebyesd.guards.vault import scope
from raebyesd.setup.draft import Draft

PULSE = 1  # seconds between looks at the daemon


def has_sandbox(program: str) -> bool:
    """Whether it is a client that builds one unless it is told otherwise."""
    return any(
        Path(program).name in each.signs.programs and each.is_offline([]) for each in ADAPTERS.values()
    )


def cell_for(root: Path, writable: Sequence[str], *, nesting: bool) -> Cell:
    """Starts the daemon too, whose store has to exist to be protected. Refuses rather than give less."""
    conf = parse_conf(Draft(root).read(CONF))
    mechanism: Mechanism = (
        bubblewrap if conf.confinement.mechanism == "bubblewrap" or _lacks() else namespaces
    )
    if sys.platform != "linux" or not seccomp.knows_machine():
        raise RaebyesError("`raebyes guard` needs Linux, on x86-64 or arm64. Nothing was started.")
    if mechanism.lacks():
        missing = " and ".join(filter(None, [_lacks(), mechanism.lacks()]))
        raise RaebyesError(f"This machine cannot guard an agent: {missing}. Nothing was started.")
    _require_daemon(root)
    protected = (*scope.STANDARD, *conf.vault.protect)
    return mechanism.cell(places.for_agent(root, protected, writable, nesting=nesting))


def _lacks() -> str:
    if not namespaces.lacks() and landlock.version() < landlock.SIGNALS:
        return "Landlock keeps signals in only from Linux 6.12"
    return namespaces.lacks()


def _require_daemon(root: Path) -> None:
    if not launch.answers(str(root)):
        launch.start_daemon(str(root))
    try:
        Client(root).request("confinement")
    except RaebyesError as error:
        raise RaebyesError(f"The daemon could not tell the agent from you: {error}") from error


@contextmanager
def daemon_kept(root: Path) -> Iterator[None]:
    """A hook cannot start one from inside, where the store is read-only."""
    over = threading.Event()

    def keep() -> None:
        while not over.wait(PULSE):
            with suppress(RaebyesError, OSError):
                if (root / CONF).exists() and not launch.answers(str(root)):
                    launch.start_daemon(str(root))

    threading.Thread(target=keep, daemon=True).start()
    try:
        yield
    finally:
        over.set()
