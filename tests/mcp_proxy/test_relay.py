"""With `cat` as the server, the client gets back just what reached it, and can play the server's part."""

import json
import signal
import subprocess

import psutil
import pytest

from mcp_proxy.lines import OURS, message, npm_server, text
from support import ASSERTION, TESTS, has_ended, wait_for

MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
STUBBORN = ("sh", "-c", "trap '' TERM; sleep 600 & echo 1; wait")


def play(client, request, **response):
    """The server gets the request, and answers so. Returns what the client gets."""
    client.send(request)
    assert client.receive() == request
    client.send({"jsonrpc": "2.0", "id": request["id"], **response})
    return client.receive()


def names(response):
    return [tool["name"] for tool in response["result"]["tools"]]


def test_lines_keep_their_bytes(plain, connect):
    client = connect(plain, "cat")
    client.send(message("tools/list", "open"))  # so that the way back is parsed too
    client.line()
    for line in [
        b'{ "id":1 ,"method":"tools/call","params":{"name":"x","n":1.50,"s":"\\u00e9\xc3\xa9"},"z":1}\r\n',
        b'{"id": 1, "result": {"n": 1e400, "m": ' + b"9" * 5000 + b"}}\n",
        b'[{"id": 2, "method": "ping"}, 7, {"method": "x"}]\n',
        b'{"id": [], "method": "tools/call", "params": {"name": {}}}\n',
        b'{"id": {}, "method": {}, "params": 1, "result": {"roots": [1, {"uri": "//["}]}}\n',
        b'{"method": "notifications/cancelled", "params": {"requestId": [1]}}\n',
        b'{"id": "open", "method": "roots/list"}\n',
        b'{"id": 3, "method": "resources/read", "params": {"uri": "file:"\n',
        *(b"\xff\xfe not JSON\n", b"\n", b"[]\n", b"null\n", b"[" * 100_000 + b"\n"),
        b'{"big": "' + b"x" * 5_000_000 + b'"}\n',
    ]:
        client.send(line)
        assert client.line() == line


def test_our_tools_are_listed_once_and_win_a_clash(plain, connect):
    client = connect(plain, "cat")
    page = {"tools": [{"name": "a", "x": 1}, {"name": "raebyes_status"}], "nextCursor": "2", "y": 2}
    first = play(client, message("tools/list", 1), result=page)
    assert names(first) == ["a", *OURS]
    assert first["result"] | {"tools": page["tools"]} == page
    assert first["result"]["tools"][0] == page["tools"][0]
    page = {"tools": [{"name": "raebyes_concede"}, {"name": "b"}]}
    assert names(play(client, message("tools/list", 2, cursor="2"), result=page)) == ["b"]
    error = {"code": -32603, "message": "Down"}
    assert play(client, message("tools/list", 3), error=error)["error"] == error


@pytest.mark.parametrize(("greeting", "meta"), [("initialize", {}), ("server/discover", MODERN)])
def test_a_server_with_no_tools_gets_ours(plain, connect, greeting, meta):
    client = connect(plain, "cat")
    unknown = play(client, message("tools/list", 0, _meta=meta), error={"code": -32601, "message": "No"})
    greeted = play(client, message(greeting, 1), result={"capabilities": {"prompts": {}}})
    assert greeted["result"] == {"capabilities": {"prompts": {}, "tools": {}}}
    listed = client.ask("tools/list", _meta=meta)
    assert names(listed) == names(unknown) == OURS
    assert listed["result"].keys() - {"tools"} == ({"resultType", "ttlMs", "cacheScope"} if meta else set())


def test_batches_repeats_and_cancellations_are_judged_rightly(shop, connect):
    client = connect(shop, "cat")
    blind = message("tools/call", 1, name="write_file", arguments={"path": "shop.py", "content": ""})
    client.send([message("ping", 2), blind])
    [refused] = client.receive()
    assert (refused["id"], refused["result"]["isError"]) == (1, True)
    assert "ERR_BLIND_EDIT" in text(refused["result"])
    assert client.receive() == [message("ping", 2)]

    client.send(json.dumps(blind).encode().replace(b'""', b'"\xff"') + b"\n")
    assert client.receive()["result"]["isError"]
    client.send({key: value for key, value in blind.items() if key != "id"})
    read = message("tools/call", 3, name="read_text_file", arguments={"path": TESTS})
    play(client, read, result={"content": [], "isError": True})
    assert "ERR_BLIND_EDIT" in client.refusal("write_file", path=TESTS, content=shop.read(TESTS) + ASSERTION)

    run = message("tools/call", 4, name="run_command", arguments={"command": "make"})
    for _ in range(4):
        asked = play(client, run, result={"resultType": "input_required", "requestState": "s"})
        assert asked["result"] == {"resultType": "input_required", "requestState": "s"}
    client.send(run)
    assert client.receive() == run
    assert shop.status().calls == ["run_command"]
    client.send(cancel := message("notifications/cancelled", requestId=4))
    assert client.receive() == cancel
    assert (shop.status().calls, shop.status().breaker) == ([], "CLOSED")

    told = [play(client, run, result={"content": [], "isError": True}) for _ in range(3)]
    assert ["ERR_IDENTICAL_LOOP" in text(each["result"]) for each in told] == [False, False, True]
    assert "ERR_IDENTICAL_LOOP" in client.refusal("run_command", command="make")


def test_a_daemon_that_cannot_start_locks_nobody_out_and_verifies_nothing(plain, connect):
    plain.write(".raebyes/raebyes.conf", "version = 99\n")
    client = connect(plain, "cat")
    write = message("tools/call", "w", name="write_file", arguments={"path": "shop.py", "content": ""})
    note = text(play(client, write, result={"content": []})["result"])
    assert "unverified" in note and "version is 99" in note


def test_our_tools_say_where_raebyes_is_not_set_up(plain, connect):
    result = connect(plain, "cat").call("raebyes_verify_turn")
    assert result["isError"] and result["structuredContent"]["verdict"] == "unverified"
    assert "raebyes init" in text(result)


def test_the_server_has_our_environment_and_stderr_and_gives_its_exit_code(plain, connect):
    plain.env["ODD_NAME"] = "a b"
    client = connect(plain, "sh", "-c", 'echo "$ODD_NAME" >&2; printf last; exit 7', stderr=subprocess.PIPE)
    assert (client.line(), client.process.wait(60)) == (b"last", 7)
    with client.process.stderr as complaints:
        assert b"a b\n" in complaints.read()


@pytest.mark.parametrize("ending", ["input", "server", signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_either_side(plain, connect, ending):
    client = connect(plain, *STUBBORN)
    client.line()
    children = psutil.Process(client.process.pid).children(recursive=True)
    [sleeper] = wait_for(lambda: [each for each in children if each.name() == "sleep"])
    if ending == "input":
        client.process.stdin.close()
    elif ending == "server":
        sleeper.parent().kill()
    else:
        client.process.send_signal(ending)
    assert client.process.wait(60) == {"server": 137, signal.SIGKILL: -9}.get(ending, 0)
    wait_for(lambda: all(has_ended(each.pid) for each in children))


def test_bad_usage_exits_1_and_names_the_cause(plain):
    for arguments, cause in [(["--"], "usage"), (["cat"], "usage"), (["--", "no-such"], "start no-such")]:
        done = plain.run("raebyes-mcp", *arguments)
        assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr


def tour(client):
    """Tools that reach the network, or that give the time or the environment, are left out."""
    sampled = {"role": "assistant", "model": "none", "content": {"type": "text", "text": "Sampled"}}
    client.answers = {"sampling/createMessage": sampled}
    replies = [client.greet(sampling={})]
    calls = {
        "echo": {"message": "héllo\n\u2028"},
        "get-sum": {"a": 1.5, "b": "wrong"},
        "get-tiny-image": {},
        "get-annotated-message": {"messageType": "error"},
        "get-structured-content": {"location": "Chicago"},
        "trigger-long-running-operation": {"duration": 0.1, "steps": 2},
        "trigger-sampling-request": {"prompt": "Hello"},
        "no-such-tool": {},
    }
    for name, arguments in calls.items():
        replies.append(
            client.ask("tools/call", name=name, arguments=arguments, _meta={"progressToken": name})
        )
    for method in ("ping", "prompts/list", "resources/list", "resources/templates/list", "no/such"):
        replies.append(client.ask(method))
    replies.append(client.ask("prompts/get", name="args-prompt", arguments={"city": "Oslo"}))
    replies.append(client.ask("resources/read", uri=replies[11]["result"]["resources"][0]["uri"]))
    return replies, client.ask("tools/list"), sorted(map(json.dumps, client.heard))


def test_the_everything_server_answers_as_with_no_proxy(shop, connect):
    server = npm_server("everything")
    shop.env = {name: shop.env[name] for name in ("PATH", "HOME")}
    replies, listed, heard = tour(connect(shop, program=[server]))
    through, with_ours, heard_through = tour(connect(shop, server))
    assert (through, heard_through) == (replies, heard)
    assert all(method in "".join(heard) for method in ("notifications/progress", "sampling/createMessage"))
    assert names(with_ours) == [*names(listed), *OURS]
    del with_ours["result"]["tools"][-len(OURS) :]
    assert with_ours == listed
