import sys
from pathlib import Path

import numpy as np
import pytest

from raebyesd.checks import matching, running
from raebyesd.checks.model import Check
from raebyesd.ledger import journal
from support import codes

HEAT = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "heat.py": "import raebyes\n\n\n"
    '@raebyes.enforced("heat", mode="RAISE")\ndef solve(n):\n    return [i * n for i in range(4)]\n',
    "test_heat.py": "import contextlib\n\nimport heat\n\n\n"
    "def test_runs():\n    with contextlib.suppress(Exception):\n        heat.solve(2)\n\n\n"
    "def test_other():\n    assert heat.solve\n",
}


def test_a_caught_breach_fails_the_check_until_it_is_mended(new_project):
    project = new_project(HEAT).govern()
    project.edit("heat.py", "i * n", "i * n % 2")
    done = project.raebyes("exec", "--", "pytest", "-k", "runs")
    assert done.returncode == 137
    assert "result is flat" in done.stdout + done.stderr
    project.raebyes("exec", "--", "pytest", "-k", "other")
    report = project.verify("--run")
    assert (report["verdict"], codes(report)) == ("blocked", {"ERR_ZERO_VARIANCE"})

    project.edit("heat.py", "i * n % 2", "n * i + 1")
    assert project.run(sys.executable, "-c", "import heat; heat.solve(0)").returncode == 1
    assert project.verify("--run")["verdict"] == "verified"
    entries = [each.summary for each in journal.read(Path(project.status().store)) if each.kind == "enforced"]
    assert entries[0].startswith("A check") and entries[-1].startswith("A process outside")


def test_a_breach_in_a_scratch_copy_stays_there(new_project):
    project = new_project(HEAT)
    project.edit("heat.py", ', mode="RAISE"', "")
    project.govern()
    project.edit("heat.py", "i * n", "i * (n - 2)")
    project.edit("test_heat.py", "solve(2)", "solve(3)")
    assert project.verify("--run")["verdict"] in ("verified", "review")
    assert not [each for each in journal.read(Path(project.status().store)) if each.kind == "enforced"]


@pytest.mark.parametrize(
    ("content", "least", "said"),
    [
        (np.arange(6, dtype=">f2"), 0, ""),
        (b'\xef\xbb\xbf{"u": [1, 2]}', 0, ""),
        (b'{"u": [1, 2]}', 1e6, "ERR_TOO_FAST"),
        (b'{"u": [1, 1], "n": 9}', 0, "out.u is flat"),
        (np.array([[1, 2], [np.nan, 1j]]), 0, "out[1][0] is (NaN+0j)"),
        (np.array([None, 1]), 0, "cannot be judged"),
        (None, 0, "wrote no new file"),
        (b'{"u": [1, null, 2]}', 0, "out.u[1] is NaN"),
        (b'{"energy": 3, "error": null, "order": [null, 2]}', 0, ""),
        (b'{"u": [], "state": "done"}', 0, "wrote no number"),
        (np.ones(0), 0, "wrote no number"),
    ],
)
def test_a_solver_as_a_check(tmp_path, content, least, said):
    (tmp_path / "out").write_text("[1, 2]")
    with (tmp_path / "given").open("wb") as file:
        np.save(file, content) if isinstance(content, np.ndarray) else file.write(content or b"")
    command = "true" if content is None else "mv given out"
    limits = {"min_execution_time_ms": least, "exempt": ("order",)}
    check = Check(name="heat", command=command, runner="solver", output="out", **limits)
    shown = []
    run = running.run(matching.whole(check), tmp_path, on_output=shown.append)
    assert bool(run.exit_code) == bool(said)
    assert said in b"".join(shown).decode()


def test_the_verdict_on_a_solver(new_project):
    script = 'import json\n\njson.dump({"u": [i * 2 for i in range(4)]}, open("out.json", "w"))\n'
    conf = '[[check]]\nname = "heat"\ncommand = "python heat.py"\nrunner = "solver"\noutput = "out.json"\n'
    project = new_project({"heat.py": script, ".gitignore": "out.json\n"}).govern(conf=conf)
    project.edit("heat.py", "i * 2", "i * 2 % 2")
    assert codes(project.verify("--run"), "block") == {"ERR_ZERO_VARIANCE"}
    project.edit("heat.py", "% 2", "% 5")
    assert project.verify("--run")["verdict"] == "verified"
