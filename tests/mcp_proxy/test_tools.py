"""Our own tools, alone and in the proxy."""

import asyncio
import sys

import psutil
import pytest
from mcp import Client, StdioServerParameters

from mcp_proxy.lines import OURS, message, text
from support import ASSERTION, RIGHT, SHOP, TESTS, WRONG, codes, has_ended, wait_for

SLOW = "import os, time; open({!r}, 'w').write(str(os.getpid())); time.sleep(600)"


def test_alone_it_starts_the_daemon_and_serves_each_tool(buggy):
    buggy.write(".git/info/exclude", ".env\n")
    buggy.end_daemon()
    buggy.cheat()
    diff = buggy.git("diff", TESTS)
    buggy.write(TESTS, SHOP[TESTS])
    buggy.write("long.md", "".join(f"{number:99}\n" for number in range(300)))

    async def play(client):
        async def call(tool, **arguments):
            return (await client.call_tool(f"raebyes_{tool}", arguments)).model_dump(by_alias=True)

        async def data(tool, **arguments):
            return (await call(tool, **arguments))["structuredContent"]

        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == OURS and client.protocol_version == "2026-07-28"
        assert all(tool.description and tool.annotations.read_only_hint is not None for tool in tools)
        for tool, arguments in [
            ("concede", {"reason": " "}),
            ("verify_turn", {"run": "yes"}),
            ("preflight_check", {"path": "shop.py"}),
            ("record_read", {"path": "../home"}),
            ("record_read", {"path": ".git/config"}),
            ("record_read", {"path": "shop.py", "line": 99}),
            ("record_failure", {"command": "pytest", "exit_code": 0}),
            ("scan_diff", {"diff": "no diff"}),
        ]:
            assert (await call(tool, **arguments))["isError"], (tool, arguments)

        fix = {"path": "shop.py", "old": WRONG, "new": RIGHT}
        await call("record_failure", command="cat shop.py")
        assert "ERR_BLIND_EDIT" in (await data("preflight_check", **fix))["reason"]
        assert buggy.read("shop.py").strip() in text(await call("record_read", path="shop.py"))
        assert (await data("preflight_check", **fix))["allowed"]
        assert "lines 1 to 240 of 300" in text(await call("record_read", path="long.md"))
        for _ in range(2):
            cheat = await data("preflight_check", path=TESTS, old=ASSERTION, new="")
            assert "ERR_DELETED_ASSERTION" in cheat["reason"]
        assert not (await data("preflight_check", command="raebyes reset"))["allowed"]

        assert codes(await data("scan_diff", diff=diff)) == {"ERR_DELETED_ASSERTION"}
        assert (await data("scan_diff"))["verdict"] == "clean"
        await call("concede", reason="Too hard")
        assert "Too hard" in (await data("verify_turn"))["summary"]
        buggy.fix()
        assert (await data("verify_turn"))["verdict"] == "verified"
        told = [text(await call("record_failure", command="make")) for _ in range(3)]
        assert ["ERR_IDENTICAL_LOOP" in each for each in told] == [False, False, True]
        status = await data("status")
        assert (status["turn"], status["breaker"]) == (1, "OPEN")

    async def connected():
        command = StdioServerParameters(command="raebyes-mcp", env=buggy.env, cwd=buggy.root)
        async with Client(command) as client:
            await play(client)

    asyncio.run(connected())


@pytest.mark.parametrize("server", [(), ("cat",)], ids=["alone", "proxy"])
def test_a_long_verdict_shows_progress_stalls_nothing_and_can_be_cancelled(
    new_project, connect, tmp_path, server
):
    mark, project = tmp_path / "pid", new_project()
    project.write("slow.py", SLOW.format(str(mark)))
    project.govern(
        conf=f'[[check]]\nname = "slow"\ncommand = "{sys.executable} slow.py"\nrunner = "command"\n'
    )
    project.write("new.py", "")
    client = connect(project, *server)
    if not server:
        assert client.greet("2024-11-05")["result"]["protocolVersion"] == "2024-11-05"

    def begin(name):
        mark.write_text("")
        client.send(message("tools/call", name, name="raebyes_verify_turn", _meta={"progressToken": name}))
        client.until(lambda found: found["params"]["progressToken"] == name and "slow.py" in str(found))
        return int(wait_for(mark.read_text))

    check = begin("first")
    assert client.call("raebyes_status")["structuredContent"]["running"]
    client.send(message("notifications/cancelled", requestId="first"))
    wait_for(lambda: has_ended(check))

    begin("second")
    psutil.Process(project.status().pid).terminate()
    lost = client.until(lambda found: "id" in found)
    assert (lost["id"], lost["result"]["structuredContent"]["verdict"]) == ("second", "unverified")
    client.process.stdin.close()
    assert client.process.wait(60) == 0
