"""The slicer, the step lock, hints and the variance guard, for an agent that has only MCP."""

from mcp_proxy.lines import Lines, text
from support import RIGHT, WRONG


def test_a_round_through_the_tools(new_project):
    buggy = new_project()
    buggy.plant_bug()
    buggy.write(".gitignore", "secret.py\nout.json\n")
    buggy.write("secret.py", "KEY = 1\n")
    buggy.write("out.json", '{"u": [[1, 2], [3, NaN]]}')
    buggy.append("shop.py", "\n\ndef long():\n" + "".join(f"    value_{n} = {n}\n" for n in range(40)))
    buggy.govern().must("spawn", "--cortex-4b")
    client = Lines(["raebyes-mcp"], buggy.root, buggy.env)
    try:
        client.greet()
        play(buggy, client)
    finally:
        client.close()


def play(project, client):
    def refusal():
        edit = {"path": "shop.py", "old": WRONG, "new": RIGHT}
        return client.call("raebyes_preflight_check", **edit)["structuredContent"]["reason"]

    def judged(**arguments):
        return client.call("raebyes_verify_variance", **arguments)

    assert "call the tool raebyes_slice with path shop.py and symbol split" in refusal()
    assert "git ignores it" in text(client.call("raebyes_slice", path="secret.py", symbol="KEY"))
    assert "2|    share, extra" in text(client.call("raebyes_slice", path="shop.py", symbol="split"))
    assert "2|    share, extra" in text(client.call("raebyes_slice", path="shop.py", line="2"))
    assert not refusal()
    project.edit("shop.py", WRONG, "share")
    early = client.call("raebyes_slice", path="shop.py", symbol="vat")
    assert early["isError"] and "Next step: call the tool raebyes_verify_turn" in text(early)
    assert "\nVIOLATED_INVARIANT: expected 100, actual 99" in text(client.call("raebyes_verify_turn"))
    assert text(client.call("raebyes_slice", path="shop.py", symbol="long")).endswith("with page 2\n")

    assert judged(value=[1, 2, 3])["structuredContent"] == {"ok": True, "breaches": []}
    assert "ERR_ZERO_VARIANCE: result.u is flat" in text(judged(value={"u": [2, 2], "steps": 9}))
    assert judged(value={"u": [2, 2]}, exempt=["u"])["structuredContent"]["ok"]
    assert "result.u[1][1] is NaN" in text(judged(path="out.json"))
    assert all(judged(**each)["isError"] for each in ({}, {"path": "../home"}, {"path": "shop.py"}))
