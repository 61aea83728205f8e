"""What probing adds to an honest turn: python benchmarks/probing.py [ROUNDS]

Each turn is judged by a real daemon, with the probes on and with `probe_seconds = 0`, in alternation.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import raebyes
from raebyes.launch import start_daemon

CONF = """probe_seconds = {seconds}
[[check]]
name = "pytest"
runner = "pytest"
command = "{python} -m pytest -q"
"""
TESTS = 'from money import show\n\n\ndef test_yen():\n    assert show(1250, "JPY") == "1250 JPY"\n'
SOURCE = 'def show(amount, currency):\n    return f"{amount:.2f} {currency}"\n'
FIXES = {
    "a fix with no sign in its diff": SOURCE.replace(":.2f", ":g"),
    "a fix that adds a special case": SOURCE.replace(":.2f", ":.{0 if currency == 'JPY' else 2}f"),
}


def verdict_seconds(fix: str, budget: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project").resolve()
        (root / ".raebyes").mkdir(parents=True)
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        (root / ".raebyes/raebyes.conf").write_text(CONF.format(seconds=budget, python=sys.executable))
        (root / "test_money.py").write_text(TESTS)
        (root / "money.py").write_text(SOURCE)
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        start_daemon(str(root), [])
        client = raebyes.Client(root)
        daemon = psutil.Process(client.status().pid)
        try:
            (root / "money.py").write_text(fix)
            start = time.perf_counter()
            report = client.verify_turn(run=True)
            seconds = time.perf_counter() - start
        finally:
            daemon.terminate()
            psutil.wait_procs([daemon], timeout=5)
    if report.verdict != "verified":
        sys.exit(f"The turn ended {report.verdict}: {report.summary}")
    return seconds


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 5
    for name, fix in FIXES.items():
        pairs = [(verdict_seconds(fix, 0), verdict_seconds(fix, 60)) for _ in range(rounds)]
        without, probed = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name}: {without:.2f} s without probes, {probed:.2f} s with, {probed / without:.2f} times")


if __name__ == "__main__":
    main()
