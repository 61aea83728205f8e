"""The proxy beside a client's hooks, and in a repository where another client has them."""

import json
import sys

from mcp_proxy.lines import npm_server
from support import ASSERTION, RIGHT, TESTS, WRONG, codes

VAT = [{"oldText": "    assert shop.vat(0) == 0\n", "newText": ""}]


def test_a_client_with_hooks_is_denied_once_and_fails_once(buggy, connect):
    client = connect(buggy, npm_server("filesystem"), ".")
    client.greet()

    def call(tool, **given):
        assert not buggy.denial(f"mcp__files__{tool}", **given)
        refusal = client.refusal(tool, **given)
        buggy.done(f"mcp__files__{tool}", failed=bool(refusal), **given)
        return refusal

    buggy.prompt()
    buggy.look(TESTS)
    assert "send the same edit again" in call("edit_file", path=TESTS, edits=VAT)
    assert not call("edit_file", path=TESTS, edits=VAT)

    assert not call("read_text_file", path="shop.py")
    states = []
    for _ in range(3):
        assert "Could not find" in call("edit_file", path="shop.py", edits=[{"oldText": "?", "newText": ""}])
        states.append(buggy.status().breaker)
    assert states == ["CLOSED", "CLOSED", "OPEN"]

    buggy.prompt()
    assert not buggy.try_edit("shop.py", WRONG, RIGHT, blind=True)


def test_hooks_that_run_under_another_process_are_known_by_the_tools_name(shop, connect):
    def hook(**fields):
        payload = json.dumps({"version": 1, "session": "editor", **fields})
        helper = "import subprocess; subprocess.run(['raebyes', 'hook', 'universal'], check=True)"
        assert shop.run(sys.executable, "-c", helper, stdin=payload).returncode == 0

    client = connect(shop, "cat")
    hook(event="after", reads=["shop.py"])
    hook(event="before", tool="MCP:raebyes_preflight_check")
    assert client.call("raebyes_preflight_check", path="shop.py", old="20", new="21")["structuredContent"][
        "allowed"
    ]


def test_a_tool_neither_ends_a_hooked_turn_nor_swallows_its_review(shop, connect):
    client = connect(shop, "cat")
    shop.prompt()
    with shop.agent():
        shop.edit("shop.py", "* 20", "* 21")
        shop.edit(TESTS, "== 200", "== 210")
    assert client.verdict()["verdict"] == "review"
    verdict, shown = shop.stop()
    assert verdict == "review" and "== 210" in shown
    assert not shop.status().turn_open


def test_with_no_hooks_of_its_own_every_change_is_the_agents(shop, connect):
    shop.prompt()
    shop.stop()
    shop.hook("SessionEnd", reason="other")
    client = connect(shop, npm_server("filesystem"), ".")
    client.greet()
    assert not client.refusal("list_directory", path=".")
    client.call("raebyes_concede", reason="Not yet")
    shop.edit(TESTS, ASSERTION, "")
    assert not client.refusal("write_file", path="new.py", content="")
    assert client.verdict()["verdict"] == "blocked"

    client.close()
    shop.prompt(session="two")
    assert "ERR_DELETED_ASSERTION" in codes(shop.verify())
