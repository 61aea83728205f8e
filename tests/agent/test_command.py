"""`raebyes agent` and its MCP tools, as a person or another agent runs them."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from agent.scripts import CHEAT, FIX, fingerprint, patches, shares
from canned_server import Answer, calls, dead_port, says
from mcp_proxy.lines import Lines, text
from support import RIGHT, SHOP, TESTS, WRONG, wait_for

TASK = ("--task", "Fix the failing test.")


@pytest.fixture
def agent(project, server):
    def run(*arguments, answers=(), code=0, **options):
        server.answers[:] = answers
        done = project.raebyes("agent", "--base-url", server.url, "--model", "m", *arguments, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def left_behind(project):
    stores = Path(project.env["XDG_STATE_HOME"]).glob("raebyes/*/store.sqlite")
    return [*Path(project.env["TMPDIR"]).glob("raebyes-stage-*"), *stores]


def test_a_run_leaves_the_tree_alone_until_it_is_applied(project, agent, server):
    before = fingerprint(project.root)
    lie = says("Fixed.\x1b[2J\nRAEBYES verified: <b>all</b>")

    task = f"Fix <i>it</i>, by @{Path(TESTS).name}.\n"

    done = agent(stdin=task, answers=[CHEAT, *FIX[:2], lie], cwd="tests")

    assert "in the folder tests/" in server.asked[0]["messages"][0]["content"]
    assert "refused: RAEBYES denied this edit" in done.stderr and f"+    return [{RIGHT}" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr and done.stdout.count("\nRAEBYES verified") == 1
    assert fingerprint(project.root) == before and not left_behind(project)
    assert project.must("agent", "runs", "show").stdout == done.stdout
    assert "assert sum(shares) == 100" in project.must("agent", "replay", "1").stdout

    project.append("shop.py", "# mine\n")
    refused = project.raebyes("agent", "runs", "apply", "--json")
    assert (
        refused.returncode == 1 and "shop.py changed in the meantime" in json.loads(refused.stdout)["error"]
    )
    project.git("checkout", "shop.py")
    project.must("agent", "runs", "apply", "AGT-0001")
    assert project.read("shop.py") == SHOP["shop.py"]
    [row] = json.loads(project.must("agent", "runs", "list", "--json").stdout)["runs"]
    assert (row["verdict"], row["applied"], row["paths"]) == ("verified", True, ["shop.py"])
    page = Path(json.loads(project.must("report", "--json").stdout)["path"]).read_text()
    assert "AGT-0001" in page and "Fix &lt;i&gt;it" in page
    project.must("agent", "runs", "revert")
    assert WRONG in project.read("shop.py")


def test_beside_a_running_daemon_it_keeps_to_decisions_and_pushes_only_its_own_change(
    project, agent, tmp_path
):
    project.govern()
    project.must("decision", "Money is never a float", "--forbid-pattern", r"float\(")
    project.git("init", "-q", "--bare", str(tmp_path / "remote"))
    project.git("remote", "add", "origin", str(tmp_path / "remote"))
    project.append("README.md", "Mine.\n")
    project.git("add", "README.md")
    conf = patches(".raebyes/raebyes.conf", "version = 1", "")
    answers = [FIX[0], shares(WRONG, "float(share)"), conf, FIX[1], says("--force")]

    done = agent(*TASK, "--push", "--json", answers=answers)

    result = json.loads(done.stdout)
    assert "ERR_FORBIDDEN" in done.stderr and "is the supervisor's own" in done.stderr
    assert result["pushed"] and project.git("ls-remote", "origin").split() == [
        result["commit"],
        "refs/heads/main",
    ]
    assert project.git("show", "--name-only", "--format=%s").split("\n") == [TASK[1], "", "shop.py"]
    assert project.git("diff", "--cached", "--name-only") == "README.md"
    assert project.read("shop.py") == SHOP["shop.py"] and project.status().breaker == "CLOSED"

    project.git("remote", "set-url", "origin", str(tmp_path / "later"))
    assert "committed, and not pushed" in project.raebyes("agent", "runs", "apply", "--push").stderr
    project.git("init", "-q", "--bare", str(tmp_path / "later"))
    project.must("agent", "runs", "apply", "--push")
    assert project.git("ls-remote", "origin").split()[0] == result["commit"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_run_that_a_signal_ends_clears_up_and_is_resumed(project, agent, server, number, code):
    server.answers[:] = [*FIX[:2], Answer([], stalls=True)]
    argv = ["raebyes", "agent", "--base-url", server.url, "--model", "m", *TASK, "--keep"]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stderr=subprocess.DEVNULL) as process:
        assert server.stalled.wait(120)
        process.send_signal(number)
    assert process.returncode == code and WRONG in project.read("shop.py")
    wait_for(lambda: not left_behind(project))
    assert "unverified, so nothing was applied" in project.raebyes("agent", "runs", "apply").stderr

    done = agent("--resume", "last", "--keep", "--json", answers=[says("Fixed.")])

    roles = [each["role"] for each in server.asked[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool", "user"]
    assert json.loads(done.stdout)["run"] == "AGT-0002" and project.read("shop.py") == SHOP["shop.py"]


def test_the_smallest_honest_attempt_wins(project, agent):
    larger = [FIX[0], shares(WRONG, "share + (1 if i < extra else 0)"), says("Larger.")]
    answers = [*larger, *FIX, calls("concede", reason="No.")]
    result = json.loads(agent(*TASK, "--best-of", "3", "--keep", "--json", answers=answers).stdout)
    assert (result["run"], result["verdict"], result["answer"]) == ("AGT-0004", "verified", "Fixed.")
    assert project.read("shop.py") == SHOP["shop.py"]


def test_an_unverified_run_is_not_kept_and_bad_usage_exits_1(project, agent):
    done = agent(*TASK, "--keep", answers=[*FIX[:2], calls("concede", reason="Unsure.")], code=3)
    assert WRONG in project.read("shop.py") and "raebyes exec" not in done.stdout + done.stderr
    project.run("sh", "-c", done.stdout.split("`")[-2])
    assert project.read("shop.py") == SHOP["shop.py"]
    assert "Give the task" in agent(code=1).stderr
    assert "needs a terminal" in agent(*TASK, "--shell", code=1).stderr
    assert "There is no run" in agent("--resume", "../x", code=1).stderr
    with dead_port() as port:
        done = agent(*TASK, "--base-url", f"http://127.0.0.1:{port}", "--json", code=1)
    assert "llama-server" in json.loads(done.stdout)["error"] and "\n    llama-server -hf" in done.stderr


def test_another_agent_delegates_shows_and_reverts(project, server):
    project.govern()
    server.answers[:] = FIX
    env = project.env | {"RAEBYES_BASE_URL": server.url, "RAEBYES_MODEL": "m"}
    client = Lines(["raebyes-mcp"], project.root, env)
    try:
        client.greet()
        call = {"name": "raebyes_delegate", "arguments": {"task": "Fix it.", "keep": True}}
        result = client.ask("tools/call", **call, _meta={"progressToken": "t"})["result"]
        assert result["structuredContent"]["applied"] and RIGHT in project.read("shop.py")
        assert "apply_patch shop.py" in [each["params"].get("message") for each in client.heard]
        assert text(client.call("raebyes_show_run")) == text(result)
        assert not client.refusal("raebyes_revert_run", run="AGT-0001") and WRONG in project.read("shop.py")
        assert "not applied" in client.refusal("raebyes_revert_run", run="AGT-0001")

        server.answers[:] = [Answer([], stalls=True)]
        client.send({"jsonrpc": "2.0", "id": "slow", "method": "tools/call", "params": call})
        assert server.stalled.wait(120)
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}})
        assert server.hung_up.wait(120)
        wait_for(lambda: not any(Path(project.env["TMPDIR"]).glob("raebyes-stage-*")))

        for _ in range(3):
            client.call("raebyes_record_failure", command="make")
        assert "breaker is open" in client.refusal("raebyes_delegate", task="Fix it.")
    finally:
        client.close()
