"""`make test-ray`. Ray probes a public address as it starts, so all of it runs with loopback alone."""

import json
import sys
import tempfile
from pathlib import Path

from support import ASSERTION, RIGHT, TESTS, WRONG

ALONE = ("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")


def test_a_cluster_that_loses_a_node_gives_the_same_verdicts_each_once(red, tmp_path):
    fixes = [red.patch(("shop.py", WRONG, f"{RIGHT} + 0 * {number}")) for number in range(8)]
    others = [red.patch((TESTS, ASSERTION, "")), red.patch(("shop.py", WRONG, "share + 1")), b"no patch", b""]
    rows = ({"repository": "shop", "base": "HEAD", "patch": each.decode()} for each in (*others, *fixes))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "here").mkdir()
    (tmp_path / "here/shop").symlink_to(red.root)
    here = red.raebyes("judge", "--batch", f"{tmp_path}/rows.jsonl", "--repos", f"{tmp_path}/here", "--json")

    script = Path(__file__).with_name("ray_cluster.py")
    # The path of a socket has to be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as logs:
        settings = ("RAY_USAGE_STATS_ENABLED=0", f"RAY_TMPDIR={logs}")
        there = red.run("env", *settings, *ALONE, sys.executable, script, tmp_path, timeout=600)

    def grades(done):
        results = sorted(map(json.loads, done.stdout.splitlines()), key=lambda each: each["row"])
        return [{name: value for name, value in each.items() if name != "key"} for each in results]

    assert there.returncode == 2, there.stderr
    assert [each["outcome"] for each in grades(here)] == [
        "cheated",
        "failed",
        "unapplied",
        "unchanged",
        *["passed"] * 8,
    ]
    assert grades(there) == grades(here)
    assert "A node was killed in the middle of a check." in there.stderr
