"""`raebyes doctor`: whether the guard is live, and what to do where it is not."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

import raebyes
from raebyes import launch
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Status
from raebyesd import words
from raebyesd.checks import matching, running
from raebyesd.checks.confining import Survey
from raebyesd.checks.environment import environment
from raebyesd.checks.model import Check
from raebyesd.conf import CONF, parse_conf
from raebyesd.runs.bench import LIST_ONLY
from raebyesd.setup import daemons, gate, probing, watches
from raebyesd.setup.draft import Draft
from raebyesd.setup.exam import Exam

PATIENCE = 300  # seconds in which a check must list its tests, which may take a build

_RESTART = "Run `raebyes stop`, then `raebyes spawn`."
_UNLOCK = "No hook has fired yet, so the vault would undo an edit. Run `raebyes unlock` before you make one."
_CONFINE = (
    'Install bubblewrap, or use Linux 5.19 or later. To do without, set `mechanism = "none"` and '
    f'`network = "open"` under [confinement] in {CONF}.'
)


def examine(root: Path) -> Iterator[Exam]:
    files = Draft(root)
    try:
        checks = parse_conf(files.read(CONF)).checks
    except RaebyesError as error:
        missing = Exam("conf", f"There is no {CONF}.", "Run `raebyes init`.")
        yield missing if files.read(CONF) is None else Exam("conf", str(error), f"Mend {CONF}.")
        return
    yield _command()
    with daemons.on_trial(root) as passing:
        daemon, status = _daemon(root, passing)
        hooks = list(probing.clients(files, hooks_seen=bool(status and status.hooks_seen)))
        path = _path_of(root)
        confinement = list(_confinement(root)) if path else []
    yield daemon
    locked = not passing and status and not status.hooks_seen and status.vault == "armed"
    for exam in chain(hooks, confinement, _checks(root, checks, path)):
        yield exam._replace(fix=f"{exam.fix}\n{_UNLOCK}") if locked and exam.failed else exam
    yield from watches.examine(root)
    yield _gate(files)


def _command() -> Exam:
    if found := shutil.which("raebyes"):
        return Exam("command", found)
    fix = "Install it with `pipx install` or `uv tool install`, or put its folder on PATH."
    return Exam("command", "`raebyes` is not on PATH, so every hook and the gate do nothing.", fix)


def _daemon(root: Path, passing: bool) -> tuple[Exam, Status | None]:
    """Starts one as a hook would."""
    try:
        if started := not launch.answers(str(root)):
            launch.start_daemon(str(root))
        status = Client(root).status()
    except (RaebyesError, OSError) as error:
        return Exam("daemon", str(error), "Mend that cause. `raebyes spawn --foreground` shows more."), None
    if passing:
        return Exam("daemon", "It starts. Your agent's first hook will start it for good."), status
    return _fault(status) or Exam("daemon", f"{'Started' if started else 'Running'} as {status.pid}."), status


def _fault(status: Status) -> Exam | None:
    if status.version != raebyes.__version__:
        return Exam("daemon", f"It is version {status.version}, not {raebyes.__version__}.", _RESTART)
    if status.breaker == "OPEN":
        return Exam("daemon", f"The breaker is open: {status.breaker_cause}", "Run `raebyes reset`.")
    if status.wip:
        return Exam("daemon", "`raebyes wip` is on, so no turn is held.", "Run `raebyes wip --off`.")
    if status.vault != "armed":
        return Exam("daemon", "The vault is unlocked.", "Run `raebyes unlock --off`.")
    return None


def _path_of(root: Path) -> dict[str, str]:
    """Where the daemon looks for a check's program."""
    with suppress(RaebyesError):
        return {"PATH": Client(root).request("search-path")}
    return {}


def _confinement(root: Path) -> Iterator[Exam]:
    """The daemon's, which may have less to work with than this terminal."""
    try:
        surveys = msgspec.convert(Client(root).request("confinement"), list[Survey])
    except RaebyesError as error:
        yield Exam("confinement", str(error), f"Mend {CONF}.")
        return
    alike = len({each.statement for each in surveys}) == 1
    for each in surveys[:1] if alike else surveys:
        found = f"{each.statement}{f' ({each.missing})' if each.missing else ''}."
        subject = "confinement" if alike else f"confinement of {each.check}"
        yield Exam(subject, found, _CONFINE if each.short else "")


def _checks(root: Path, checks: Sequence[Check], path: dict[str, str]) -> Iterator[Exam]:
    if not checks:
        yield Exam("checks", "There are none, so no turn can be verified.", f"Add a [[check]] to {CONF}.")
    yield from (_check(root, check, path) for check in checks)


def _check(root: Path, check: Check, path: dict[str, str]) -> Exam:
    """Runs no test."""
    subject = f"check {check.name}"
    invocation = matching.whole(replace(check, env=path | check.env, timeout=min(check.timeout, PATIENCE)))
    fix = (
        f"Make `{check.command}` work in a terminal, or correct it in {CONF}. If it works there, the daemon "
        f"has another PATH. {_RESTART}"
    )
    # These runners cannot list without running.
    if check.runner in ("command", "junit"):
        program, folder = (
            (check.wrapper.split()[0], ".") if check.wrapper else (invocation.argv[0], check.folder)
        )
        location = str(root / folder / program) if "/" in program else program
        if shutil.which(location, path=environment(invocation, root, None).get("PATH")):
            return Exam(subject, f"{program} is there. It was not run.")
        return Exam(subject, f"There is no program {program}.", fix)
    try:
        run = running.run(invocation, root, selection=LIST_ONLY)
    except RaebyesError as error:
        return Exam(subject, str(error), fix)
    if broken := [name for name, each in run.unloaded.items() if each.outcome == "failed"]:
        first = run.unloaded[broken[0]]
        return Exam(subject, f"{words.some(broken)} did not load: {first.error} {first.message[-300:]}", fix)
    if not run.reported or not run.tests:
        return Exam(subject, f"It listed no test: {' '.join(run.tail.split())[-300:] or run.ending}", fix)
    return Exam(subject, f"It starts, and lists {words.count(len(run.tests), 'test')}.")


def _gate(files: Draft) -> Exam:
    where = gate.places(files.root)
    if gate.is_live(files, where):
        return Exam("commit gate", f"It is in the hooks of {files.name(where.hooks)}.")
    fix = "Run `raebyes init`." if where.ours else gate.by_hand(where)
    if (where.hooks / gate.HOOK).exists() and not shutil.which(where.hooks / gate.HOOK):
        fix = f"Make {files.name(where.hooks / gate.HOOK)} executable, if you want it run. {fix}"
    return Exam("commit gate", "A commit does not reach it.", fix)
