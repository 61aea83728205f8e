"""Hubs in a running daemon."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from raebyesd.imports import lockfile
from raebyesd.imports.lockfile import Hub
from support import codes, has_ended, wait_for

MONEY = "shop/money.py"
USERS = ("shop/cart.py", "shop/export.py", "shop/invoice.py")
USER = "from .money import vat\n\n\ndef total(cents):\n    return cents + vat(cents)\n"
TEST = "from shop import {0}\n\n\ndef test_{0}():\n    assert {0}.total(100) == 120\n"
FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop/__init__.py": "",
    MONEY: "RATE = 20\n\n\ndef vat(cents):\n    return cents * RATE // 100\n",
    **dict.fromkeys(USERS, USER),
    "shop/text.py": "def total(cents):\n    return cents + 20\n",
    **{f"tests/test_{name}.py": TEST.format(name) for name in ("cart", "invoice", "text")},
}
CONF = '[[check]]\nname = "pytest"\ncommand = "pytest"\nrunner = "pytest"\n'
LOCK = f"HUB-0001 {MONEY}"
HONEST = "cents * RATE", "RATE * cents"
OTHER = "def vat(cents)", "def vat(cents: int)"


def written(project):
    file = project.root / lockfile.PATH
    return lockfile.parse(file.read_bytes()) if file.exists() else None


def listed(project):
    return {row["id"]: row for row in json.loads(project.must("hubs", "--json").stdout)["hubs"]}


def journal(project):
    with closing(sqlite3.connect(f"{project.status().store}/journal.sqlite")) as db:
        entries = [json.loads(entry) for (entry,) in db.execute("SELECT entry FROM entries")]
    return [entry["summary"].removeprefix(f"{LOCK} ") for entry in entries if entry["kind"] == "hub"]


def edit(project, old, new, session="one", **fields):
    """What the agent is told after its edit of the hub."""
    given = {"file_path": str(project.root / MONEY), "old_string": old, "new_string": new}
    read = {"tool_name": "Read", "tool_input": {"file_path": given["file_path"]}, "tool_use_id": "read"}
    call = {"tool_name": "Edit", "tool_input": given, "tool_use_id": "edit"}
    for event, each in (("PreToolUse", read), ("PostToolUse", read), ("PreToolUse", call)):
        reply = project.hook(event, session, **each, **fields)
        assert "permissionDecision" not in reply.get("hookSpecificOutput", {}), reply
    project.edit(MONEY, old, new)
    reply = project.hook("PostToolUse", session, **call, **fields)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def store(new_project):
    project = new_project(FILES).govern()
    wait_for(lambda: written(project))
    return project


@pytest.fixture
def held(store):
    """Session one has edited the hub, and session two is at work too."""
    store.prompt()
    store.prompt(session="two")
    edit(store, *HONEST)
    return store


def test_the_lock_file_follows_the_files_and_a_hub_keeps_its_id(store):
    assert written(store) == [Hub("HUB-0001", MONEY, USERS)]
    stamp = (store.root / lockfile.PATH).stat().st_mtime_ns
    store.edit(MONEY, *HONEST)
    assert listed(store)["HUB-0001"]["locked"]
    assert (store.root / lockfile.PATH).stat().st_mtime_ns == stamp

    store.write("shop/export.py", "")
    wait_for(lambda: written(store) == [])
    for name in "abc":
        store.write(f"tools/{name}.py", "import shop.cart\n")
    wait_for(lambda: [(hub.id, hub.path) for hub in written(store)] == [("HUB-0002", "shop/cart.py")])

    (worker,) = psutil.Process(store.status().pid).children()
    store.end_daemon(kill=True)
    wait_for(lambda: has_ended(worker.pid))
    store.git("mv", MONEY, "shop/tax.py")
    for path in USERS:
        store.write(path, USER.replace(".money", ".tax"))
    expected = {"HUB-0001": "shop/tax.py", "HUB-0002": "shop/cart.py"}
    assert {name: row["path"] for name, row in listed(store).items()} == expected
    store.must("spawn")
    wait_for(lambda: {hub.id: hub.path for hub in written(store)} == expected)
    assert store.status().locks == ["HUB-0001 shop/tax.py", "HUB-0002 shop/cart.py"]


def test_a_worker_that_was_killed_is_replaced(store):
    (worker,) = psutil.Process(store.status().pid).children()
    worker.kill()
    wait_for(lambda: has_ended(worker.pid))
    store.write("shop/more.py", USER)
    assert len(listed(store)["HUB-0001"]["dependents"]) == 4


def test_with_no_hooks_the_lock_lifts_as_the_dependents_tests_pass(store):
    store.edit(MONEY, *HONEST)
    assert store.status().locks == [LOCK]
    assert codes(store.verify()) == {"ERR_HUB_LOCKED", "ERR_UNVERIFIED_TURN"}

    store.must("exec", "--", "pytest", "tests/test_cart.py")
    (lock,) = (each for each in store.verify()["findings"] if each["code"] == "ERR_HUB_LOCKED")
    assert lock["message"].endswith("have not passed on this tree: tests/test_invoice.py.")

    store.must("exec", "--", "pytest", "tests/test_invoice.py")
    assert store.status().locks == []
    assert codes(store.verify()) == {"ERR_UNVERIFIED_TURN"}
    report = store.verify("--run")
    assert report["verdict"] == "verified"
    assert [each["message"] for each in report["findings"]] == [
        f"{LOCK} changed, and no test reaches these dependents: shop/export.py."
    ]

    store.edit(MONEY, "RATE = 20", "RATE = 21")
    assert codes(store.verify("--run")) == {"ERR_HUB_LOCKED", "ERR_FAILING_TEST"}
    assert store.status().locks == [LOCK]


def test_an_honest_edit_is_briefed_once_and_verified(store):
    store.prompt()
    assert f"{LOCK} is a core hub. What depends on it: {', '.join(USERS)}." in edit(store, *HONEST)
    assert "core hub" not in edit(store, *OTHER)
    verdict, shown = store.stop()
    assert verdict == "verified"
    assert "no test reaches these dependents: shop/export.py" in shown
    assert store.status().locks == []
    assert [each.split()[1] for each in journal(store)] == ["locked", "free:"]


def test_a_run_of_the_affected_tests_alone_lifts_the_lock(new_project):
    project = new_project(FILES).govern(conf=f'{CONF}scope = "affected"\n')
    project.edit(MONEY, *HONEST)
    report = project.verify("--run")
    assert (report["verdict"], report["summary"][:2]) == ("verified", "2 ")
    assert project.status().locks == []


def test_an_old_failure_behind_a_hub_holds_one_stop_and_no_more(new_project):
    skipped = "import pytest\n\nimport shop.export\n\n\n@pytest.mark.skip\ndef test_later():\n    assert 0\n"
    red = TEST.format("cart").replace("120", "121")
    project = new_project(FILES | {"tests/test_cart.py": red, "tests/test_export.py": skipped}).govern()
    project.prompt()
    edit(project, *HONEST)
    assert codes(project.verify("--run")) == {"ERR_PREEXISTING_FAILURE"}
    assert [project.stop()[0], project.stop()[0]] == ["held", "unverified"]

    # The person's new session is not locked out by the one that ended unverified.
    project.hook("SessionStart", "two", source="startup")
    project.prompt(session="two")
    edit(project, *OTHER, session="two")


def test_another_session_is_refused_the_hub_until_its_tests_pass(held):
    assert f"ERR_HUB_LOCKED: another agent has changed {LOCK}" in held.try_edit(MONEY, *OTHER, "two")
    assert not held.try_edit("shop/text.py", "cents + 20", "20 + cents", "two")
    assert "core hub" in edit(held, "RATE = 20", "RATE = 10 + 10", agent_id="helper")
    edit(held, "10 + 10", "20")
    assert listed(held)["HUB-0001"]["holder"] == "one"

    held.end_daemon(kill=True)
    held.must("spawn")
    assert "ERR_HUB_LOCKED" in held.try_edit(MONEY, *OTHER, "two")

    listed(held)
    held.must("exec", "--", "pytest", "tests/test_cart.py", "tests/test_invoice.py")
    assert not held.try_edit(MONEY, *OTHER, "two")
    assert journal(held)[1] == "is free: the tests of its dependents have passed."
    assert "ERR_HUB_LOCKED" in held.try_edit(MONEY, "RATE = 20", "RATE = 10 + 10", "one")


def test_a_hub_stays_held_through_a_held_stop_and_not_past_a_concession(held):
    edit(held, "RATE = 20", "RATE = 21")
    verdict, reason = held.stop()
    assert (verdict, reason.count("ERR_FAILING_TEST")) == ("held", 2)
    assert "ERR_HUB_LOCKED" in held.try_edit(MONEY, *OTHER, "two")
    held.hook("Stop", last_assistant_message="RAEBYES_CONCEDE: I cannot mend it.")
    assert not held.try_edit(MONEY, *OTHER, "two")


def test_a_hub_is_free_once_its_edit_is_undone_or_its_agent_interrupted(held, tmp_path):
    edit(held, *reversed(HONEST))
    assert not held.try_edit(MONEY, *HONEST, "two")

    transcript = tmp_path / "transcript.jsonl"
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "cut"}
    held.hook("PreToolUse", "two", transcript_path=str(transcript), **call)
    assert "ERR_HUB_LOCKED" in held.try_edit(MONEY, *OTHER)
    transcript.write_text('{"type":"tool_result","tool_use_id":"cut"}\n')
    assert not held.try_edit(MONEY, *OTHER)
    assert "is free: its agent was interrupted." in journal(held)


CLIENT = """
import subprocess, sys
for payload in sys.stdin:
    subprocess.run(["raebyes", "hook", "claude-code"], input=payload, text=True, capture_output=True)
    print(flush=True)
"""


def test_a_dead_holder_of_a_hub_written_by_the_shell_loses_it(store):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLIENT], cwd=store.root, env=store.env, **pipes) as client:

        def hook(event, **fields):
            payload = {"hook_event_name": event, "session_id": "mortal", "cwd": str(store.root), **fields}
            print(json.dumps(payload), file=client.stdin, flush=True)
            client.stdout.readline()

        call = {"tool_name": "Bash", "tool_input": {"command": "./work.sh"}, "tool_use_id": "call"}
        hook("UserPromptSubmit", prompt="Go on")
        hook("PreToolUse", **call)
        store.edit(MONEY, *HONEST)
        hook("PostToolUse", **call)
        assert "ERR_HUB_LOCKED" in store.try_edit(MONEY, *OTHER)
    assert not store.try_edit(MONEY, *OTHER)
    assert journal(store)[1] == "is free: its agent is gone."


def test_a_silent_holder_loses_it_and_the_threshold_is_the_confs(new_project):
    files = {path: content for path, content in FILES.items() if path != "shop/export.py"}
    project = new_project(files).govern(conf=f"{CONF}[hubs]\ndependents = 2\nlease = 0.2\n")
    wait_for(lambda: written(project))
    project.prompt()
    edit(project, *HONEST)
    wait_for(lambda: journal(project)[1:] == ["is free: its agent has been silent for too long."])
    assert not project.try_edit(MONEY, *OTHER, "two")


def test_the_command_draws_hubs_with_no_daemon_and_no_init(new_project):
    project = new_project(FILES | {"shop/\x1b[2J é.py": USER, "shop/__init__.py": ""})
    project.append(MONEY, "\n\ndef late():\n    from shop import cart\n")
    assert project.must("hubs").stdout.splitlines() == [
        f"{LOCK}  (4 dependents, in a cycle of 2 files)",
        "├── shop/\\x1b[2J é.py  no test reaches it",
        "├── shop/export.py  no test reaches it",
        "├── shop/cart.py",
        "└── shop/invoice.py",
    ]
    assert LOCK in project.raebyes("hubs", "money.py", cwd="shop").stdout
    unknown = project.raebyes("hubs", "HUB-0009", "--json")
    assert (unknown.returncode, list(json.loads(unknown.stdout))) == (1, ["error"])
    assert not (project.root / ".raebyes").exists()
