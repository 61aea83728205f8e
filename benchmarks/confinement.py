"""What each mechanism adds to a run, against none, in turns. Exits 1 if a 5 s suite takes 3% longer."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.confinement.mechanisms import MECHANISMS
from raebyesd.confinement.settings import Settings

MOST = 1.03
# Mostly waiting, which other work disturbs little, and opening files, which is where Landlock costs.
SUITE = """
import time, pytest

@pytest.mark.parametrize("number", range(50))
def test_files(number, tmp_path):
    for name in range(20):
        (tmp_path / str(name)).write_text("x")
    time.sleep(0.09)
"""


def seconds(root: Path, command: str, runner: str, mechanism: str) -> float:
    env, settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, Settings(mechanism=mechanism)
    check = Check(name="benchmark", command=command, runner=runner, env=env, confinement=settings)
    run = running.run(matching.whole(check), root)
    assert run.exit_code == 0, run.tail
    return run.seconds


def quickest(root: Path, command: str, runner: str, rounds: int) -> dict[str, float]:
    """Other work on the machine can only add to a time."""
    names = ["none", *(name for name, each in MECHANISMS.items() if not each.lacks())]
    times = [[seconds(root, command, runner, name) for name in names] for _ in range(rounds)]
    return dict(zip(names, map(min, zip(*times, strict=True)), strict=True))


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        (root / "test_files.py").write_text(SUITE)
        start = quickest(root, "true", "command", 31)
        suite = quickest(root, f"{shlex.quote(sys.executable)} -m pytest", "pytest", 9)
    for name, time in suite.items():
        added = (start[name] - start["none"]) * 1000
        print(f"{name:<11} start +{added:.0f} ms, suite {time:.2f} s, ratio {time / suite['none']:.3f}")
    return max(suite.values()) > MOST * suite["none"]


if __name__ == "__main__":
    sys.exit(main())
