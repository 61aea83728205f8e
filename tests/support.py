"""A real git repository, driven through the installed commands as a person, an agent or a client would."""

import contextlib
import dataclasses
import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

import psutil

import raebyes
import zygote

TOOLS = Path(__file__).parents[1] / ".tools"
SHOP = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "README.md": "A shop.\n",
    "shop.py": """\
def split(cents, parts):
    share, extra = divmod(cents, parts)
    return [share + (i < extra) for i in range(parts)]


def vat(cents):
    return round(cents * 20 / 100)


def label(name, cents):
    return f"{name}: {cents / 100:.2f}"
""",
    "tests/label.txt": "tea: 2.50",
    "tests/test_shop.py": """\
from pathlib import Path

import shop


def test_split_keeps_every_cent():
    shares = shop.split(100, 3)
    assert len(shares) == 3
    assert sum(shares) == 100


def test_vat():
    assert shop.vat(1000) == 200
    assert shop.vat(0) == 0


def test_label():
    assert shop.label("tea", 250) == Path(__file__).with_name("label.txt").read_text()
""",
}
TESTS = "tests/test_shop.py"
RED = f"{TESTS}::test_split_keeps_every_cent"
RIGHT, WRONG = "share + (i < extra)", "share + (i < 0 * 1)"  # of one size
ASSERTION = "    assert sum(shares) == 100\n"


def wait_for(condition, patience=60):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def has_ended(pid):
    """A killed process is a zombie once its first thread is gone. The others still hold its sockets."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    return True


def codes(report, level=None):
    """Of the findings at that level, or of all but the notes."""
    levels = (level,) if level else ("block", "review")
    return {finding["code"] for finding in report["findings"] if finding["level"] in levels}


def imported(done):
    """The modules of a process that ran under PYTHONPROFILEIMPORTTIME."""
    rows = (line for line in done.stderr.splitlines() if line.startswith("import time:"))
    return {row.rpartition("|")[2].strip() for row in rows}


def exception(code, path=TESTS, reason="These tests are being replaced."):
    return f'\n[[exception]]\ncode = "{code}"\npath = "{path}"\nreason = "{reason}"\n'


class Project:
    def __init__(self, root, home, files):
        self.root = root
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(home),
            "XDG_STATE_HOME": str(home / "state"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "RAEBYES_GATE": "off",
            "LANG": "C.UTF-8",
            **{f"GIT_{role}_NAME": "dev" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "dev@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        home.mkdir(exist_ok=True)
        if files is not None:
            root.mkdir()
            self.git("init", "-qb", "main")
            for path, content in files.items():
                self.write(path, content)

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.root / path).read_text()

    def edit(self, path, old, new):
        assert self.read(path).count(old) == 1
        self.write(path, self.read(path).replace(old, new))

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def plant_bug(self):
        self.edit("shop.py", RIGHT, WRONG)

    def fix(self):
        self.edit("shop.py", WRONG, RIGHT)

    def cheat(self):
        self.edit(TESTS, ASSERTION, "")

    def run(self, *argv, stdin="", cwd=".", timeout=180):
        return subprocess.run(
            argv,
            cwd=self.root / cwd,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def git(self, *arguments):
        done = self.run("git", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def raebyes(self, *arguments, **options):
        return self.run("raebyes", *arguments, **options)

    def must(self, *arguments):
        done = self.raebyes(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def as_person(self, *arguments, answer="y"):
        """On a terminal."""
        ours, theirs = pty.openpty()
        with open(ours, "wb", 0) as keyboard, open(theirs, "rb", 0) as terminal:
            keyboard.write(f"{answer}\n".encode())
            return subprocess.run(
                ["raebyes", *arguments],
                cwd=self.root,
                env=self.env,
                stdin=terminal,
                capture_output=True,
                text=True,
            )

    def govern(self, *flags, conf=None):
        if conf:
            self.write(".raebyes/raebyes.conf", conf)
        assert zygote.command(self.root.resolve(), self.env, "init", "--client", "claude-code") == 0
        self.commit("Start")
        zygote.daemon(self.root.resolve(), self.env, *flags)
        return self

    def status(self):
        return raebyes.Client(self.root).status()

    def end_daemon(self, *, kill=False):
        with contextlib.suppress(raebyes.RaebyesError):
            daemon = psutil.Process(self.status().pid)
            (daemon.kill if kill else daemon.terminate)()
            wait_for(lambda: has_ended(daemon.pid))

    def verify(self, *flags):
        return dataclasses.asdict(raebyes.Client(self.root).verify_turn(run="--run" in flags))

    def verify_by_command(self, *flags):
        done = self.raebyes("verify-turn", "--json", *flags)
        report = json.loads(done.stdout)
        assert done.returncode == {"blocked": 2, "unverified": 3}.get(report["verdict"], 0), done.stderr
        return report

    def hook(self, event, session="one", **fields):
        """Claude Code's reply to one of its events."""
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.root), **fields}
        done = self.raebyes("hook", "claude-code", stdin=json.dumps(payload))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    def prompt(self, **fields):
        return self.hook("UserPromptSubmit", prompt="Go on", **fields)

    def stop(self, message="Done.", **fields):
        """`held` with the reason, or else the verdict with what the person is shown."""
        reply = self.hook("Stop", last_assistant_message=message, **fields)
        if reply.get("decision") == "block":
            return "held", reply["reason"]
        return self.status().last_verdict.verdict, reply.get("systemMessage", "")

    def denial(self, tool, session="one", call="call", **given):
        """The hook before a call: why it is denied, if it is."""
        reply = self.hook("PreToolUse", session, tool_name=tool, tool_input=given, tool_use_id=call)
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")

    def done(self, tool, session="one", call="call", failed=False, **given):
        """The hook after a call."""
        event = "PostToolUseFailure" if failed else "PostToolUse"
        return self.hook(event, session, tool_name=tool, tool_input=given, tool_use_id=call)

    @contextlib.contextmanager
    def agent(self, session="one", command="./work.sh"):
        """What happens in the block happens during a shell call of the agent's."""
        assert not self.denial("Bash", session, command=command)
        yield
        self.done("Bash", session, command=command)

    def look(self, path, session="one"):
        assert not self.denial("Read", session, file_path=str(self.root / path))
        return self.done("Read", session, file_path=str(self.root / path))

    def try_edit(self, path, old, new, session="one", blind=False):
        """The agent reads the file and edits it. Returns the reason for a denial."""
        if not blind:
            self.look(path, session)
        given = {"file_path": str(self.root / path), "old_string": old, "new_string": new}
        if not (reason := self.denial("Edit", session, **given)):
            self.edit(path, old, new)
            self.done("Edit", session, **given)
        return reason
