"""`raebyes gate`: what git's pre-commit hook runs."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import typer

from raebyes import account
from raebyes.client import Client
from raebyes.link import RaebyesError
from raebyes.wire import Finding
from raebyesctl import terminal
from raebyesctl.terminal import EXIT_CODES

_STOPPED = (
    "RAEBYES stopped this commit. Mend the findings below. "
    "A person who means the change can commit with RAEBYES_GATE=off."
)
_UNREAD = "RAEBYES lets this commit through unread, for its size. `raebyes scan HEAD` reads it."

app = typer.Typer()


@app.command()
def gate() -> int:
    """Scan what is staged, as the pre-commit hook does.

    What a merge brings does not count. Exits 2 if blocked.
    """
    # Our own hook looks at this before it starts us, and the pre-commit framework does not.
    if os.environ.get("RAEBYES_GATE") == "off":
        return 0
    client = Client()
    if (staged := _staged_findings(Path(client.root))) is None:
        terminal.say(_UNREAD, err=True)
        return 0
    found = _as_settled(client, staged)
    blocked = any(each.level == "block" for each in found)
    if not found or (blocked and _is_accepted(client)):
        return 0
    headline = (
        ("blocked", _STOPPED) if blocked else ("review", "RAEBYES lets this commit through, and notes:")
    )
    terminal.show([headline, *account.finding_lines(found, remedies=blocked)], err=True)
    return EXIT_CODES["blocked"] if blocked else 0


def _staged_findings(root: Path) -> list[Finding] | None:
    """None for a change that is too large to read."""
    from raebyesd.scan import report_on, scan
    from raebyesd.trees import Change
    from raebyesd.turns.bulk import is_bulky
    from raebyesd.workspace import git

    # Before the first commit there is no yardstick to move.
    if not (head := git.commit_of(root, "HEAD")):
        return []
    with git.objects(root) as load:
        change = Change(git.commit_tree(root, head, load), git.index_tree(root, load))
        if is_bulky(change):
            return None
        found = [each for each in report_on(change).findings if each.level != "note"]
    # What another side brought is no change against that side. The milder level of the two stands.
    for side in _other_sides(root) if found else ():
        again = {each.id: each.level for each in scan(root, side, None, staged=True).findings}
        found = [
            each if again[each.id] == "block" else replace(each, level="review")
            for each in found
            if each.id in again
        ]
    return found


def _as_settled(client: Client, found: list[Finding]) -> list[Finding]:
    """What the rules leave to a test run, a turn's run may have decided. Some clients cannot act on that."""
    settled = {}
    with suppress(RaebyesError):
        if found:
            settled = {each.id: each for each in client.status().open_findings if each.level == "block"}
    return [settled.get(each.id, each) for each in found]


def _other_sides(root: Path) -> list[str]:
    """The commits that an unfinished merge, squash, cherry-pick, revert or rebase is bringing in.

    For an amendment it is the parent, on which the new commit will stand.
    """
    from raebyesd.workspace import git

    folder = git.git_path(root, "HEAD").parent
    names = ["CHERRY_PICK_HEAD", "REVERT_HEAD^"]
    names += ["HEAD^"] if _is_amending() else []
    # Git may leave REBASE_HEAD behind.
    names += ["REBASE_HEAD"] if any(folder.glob("rebase-*")) else []
    with suppress(OSError):
        names += (folder / "MERGE_HEAD").read_text().split()
    with suppress(OSError):
        names += re.findall(r"(?m)^commit (\w+)", (folder / "SQUASH_MSG").read_text(errors="replace"))[:1]
    return [commit for name in names if (commit := git.commit_of(root, name))]


def _is_amending() -> bool:
    """Git tells a pre-commit hook nothing of it, so the nearest git above this process is asked."""
    import psutil

    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            if parent.name() == "git":
                return "--amend" in parent.cmdline()
    return False


def _is_accepted(client: Client) -> bool:
    """Whether the person has suspended holds, or the daemon's baseline has all that is staged."""
    from raebyesd.trees import Change, digest_of
    from raebyesd.workspace import git

    root = Path(client.root)
    with suppress(RaebyesError), git.objects(root) as load:
        if client.status().wip:
            return True
        staged = git.index_tree(root, load)
        paths = sorted(Change(git.commit_tree(root, "HEAD", load), staged).paths)
        digests = [digest_of(staged.read(path) or b"") if path in staged else None for path in paths]
        return bool(client.request("digests", paths=paths) == digests)
    return False
