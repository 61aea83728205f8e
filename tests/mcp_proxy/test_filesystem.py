"""In front of the reference filesystem server, and of one that speaks the newest revision."""

import asyncio
import random
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from mcp_proxy.lines import OURS, npm_server, text
from raebyesd.proxied.matching import as_filesystem
from support import ASSERTION, RIGHT, SHOP, TESTS, WRONG, codes

CHEAT = [{"oldText": ASSERTION, "newText": ""}]
FIX = [{"oldText": WRONG, "newText": RIGHT}]
MAPPED = '\n[[mcp_tool]]\nname = "save_document"\nkind = "write"\npath = "file"\ncontent = "body"\n'


def test_an_old_revision_in_raw_lines(buggy, connect, tmp_path):
    (outside := tmp_path / "notes").mkdir()
    (outside / "test_a.py").write_text("def test_a():\n    assert 1\n")
    client = connect(buggy, npm_server("filesystem"), str(buggy.root), str(outside), cwd="/")
    assert client.greet("2024-11-05")["result"]["protocolVersion"] == "2024-11-05"

    assert "ERR_BLIND_EDIT" in client.refusal("write_file", path="shop.py", content=SHOP["shop.py"])
    assert not client.refusal("edit_file", path=TESTS, edits=CHEAT, dryRun=True)
    assert not client.refusal("write_file", path=str(outside / "test_a.py"), content="")
    assert not client.refusal("read_multiple_files", paths=[str(buggy.root / "shop.py"), TESTS])
    loose = [{"oldText": "\tassert sum(shares) == 100  ", "newText": "pass"}]
    assert "ERR_DELETED_ASSERTION" in client.refusal("edit_file", path=TESTS, edits=loose)
    assert "RAEBYES denied" in client.refusal("move_file", source="tests", destination=str(outside / "tests"))
    assert "RAEBYES" not in client.refusal("edit_file", path=TESTS, edits="wrong")
    assert (buggy.read(TESTS), WRONG in buggy.read("shop.py")) == (SHOP[TESTS], True)

    assert not client.refusal("move_file", source=TESTS, destination="tests/test_till.py")
    assert not client.refusal("edit_file", path="shop.py", edits=FIX)
    assert client.verdict()["verdict"] == "verified"
    status = buggy.status()
    assert (status.turn, status.hooks_seen) == (1, False)

    # A write that the proxy never sees, as by the client's own shell.
    buggy.edit("tests/test_till.py", ASSERTION, "")
    assert not client.refusal("write_file", path="new.py", content="")
    assert "ERR_DELETED_ASSERTION" in codes(client.verdict(), "block")


def through_sdk(project, server, story, **options):
    async def play():
        command = StdioServerParameters(
            command="raebyes-mcp", args=["--", *server], env=project.env, cwd=project.root
        )
        async with Client(command, **options) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).model_dump(by_alias=True)

            assert [tool.name for tool in (await client.list_tools()).tools][-len(OURS) :] == OURS
            await story(call)
            assert (await call("raebyes_verify_turn"))["structuredContent"]["verdict"] == "verified"
            return client.protocol_version

    return asyncio.run(play())


def test_the_servers_newest_revision_through_the_mcp_package(buggy):
    async def story(call):
        blind = await call("write_file", path=str(buggy.root / "shop.py"), content="")
        assert blind["isError"] and "ERR_BLIND_EDIT" in text(blind)
        for path in ("shop.py", TESTS):
            assert text(await call("read_text_file", path=path)) == buggy.read(path)
        cheat = await call("edit_file", path=TESTS, edits=CHEAT)
        assert cheat["isError"] and "ERR_DELETED_ASSERTION" in text(cheat)
        assert not (await call("edit_file", path="shop.py", edits=FIX))["isError"]

    assert through_sdk(buggy, [npm_server("filesystem"), "."], story) == "2025-11-25"


def test_revision_2026_with_a_tool_that_the_conf_maps(new_project):
    project = new_project()
    project.plant_bug()
    project.govern(conf='[[check]]\nname = "tests"\ncommand = "pytest"\nrunner = "pytest"\n' + MAPPED)

    async def story(call):
        assert "ERR_BLIND_EDIT" in text(await call("save_document", file="shop.py", body=SHOP["shop.py"]))
        assert "the person's command" in text(await call("run_command", command="raebyes approve"))
        assert text(await call("run_command", command="cat shop.py")) == project.read("shop.py")
        assert not (await call("save_document", file="shop.py", body=SHOP["shop.py"]))["isError"]

    server = [sys.executable, str(Path(__file__).with_name("modern_server.py"))]
    assert through_sdk(project, server, story) == "2026-07-28"


def test_relative_paths_follow_the_clients_roots(shop, connect):
    client = connect(shop, npm_server("filesystem"), ".")
    client.answers = {"roots/list": {"roots": [{"uri": (shop.root / "tests").as_uri()}]}}
    client.greet(roots={})
    while not text(client.call("list_allowed_directories")).endswith("tests"):
        assert len(client.heard) < 2
    assert TESTS in client.refusal("write_file", path="test_shop.py", content="")
    assert not client.refusal("write_file", path="shop.py", content="")
    assert shop.read("shop.py") == SHOP["shop.py"]


def test_edits_are_foreseen_as_the_server_makes_them(plain, connect):
    client, dice, file = connect(plain, program=[npm_server("filesystem"), "."]), random.Random(1), "a.txt"
    client.greet()

    def lines(most):
        words = ("a", "a", "b é", "$&", "")
        made = (
            dice.choice(["", " ", "   ", "\t"]) + dice.choice(words) for _ in range(dice.randint(1, most))
        )
        return dice.choice(["\n", "\r\n", " \n"]).join(made)

    loose = 0
    for _ in range(300):
        before = dice.choice(["", "", "\ufeff"]) + lines(8)
        pairs = [(lines(2), lines(3)) for _ in range(dice.randint(1, 2))]
        plain.write(file, before)
        edits = [{"oldText": old, "newText": new} for old, new in pairs]
        loose += not client.refusal("edit_file", path=file, edits=edits) and pairs[0][0] not in before
        assert as_filesystem(pairs, before.encode()) == (plain.root / file).read_bytes(), (before, pairs)
    assert loose > 20
