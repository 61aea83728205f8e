"""With `cat` as the server, a call that passes comes back as the server got it."""

import json

from mcp_proxy.lines import message, text

WRITE = {"path": "new.txt", "content": "<think>\n"}


def test_a_malformed_call_is_repaired_or_refused(plain, connect):
    client = connect(plain, "cat")
    whole = message("tools/call", 1, name="write_file", arguments=WRITE)
    for sent in [
        f"{whole!r}\n".encode(),
        message("tools/call", 1, name="write_file<|channel|>commentary", arguments=WRITE),
        message("tools/call", 1, name="write_file", arguments=f"```json\n{WRITE!r}\n```"),
    ]:
        client.send(sent)
        assert client.receive() == whole
    for sent in [
        json.dumps(whole)[:-6].encode() + b"\n",
        message("tools/call", 1, name="write_file", arguments=json.dumps(WRITE)[:-1]),
    ]:
        client.send(sent)
        reply = client.receive()
        assert (reply["id"], reply["result"]["isError"]) == (1, True)
        assert "truncated" in text(reply["result"])
    client.send(b'{"method": "tools/call", "params": {"arguments": {"id": 7, "content": "cu\n')
    reply = client.receive()
    assert reply["id"] is None and "truncated" in reply["error"]["message"]
    client.send(message("ping", 2))
    assert client.receive() == message("ping", 2)


def test_a_repaired_call_is_judged_like_any_other(shop, connect):
    client = connect(shop, "cat")
    client.send(message("tools/call", 1, name="write_file", arguments="{path: 'shop.py', content: '',}"))
    assert "ERR_BLIND_EDIT" in text(client.receive()["result"])
