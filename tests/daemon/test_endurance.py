"""Whatever the order of edits, runs, kills and verdicts, `verified` has a passing receipt for that tree."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

import raebyes
import zygote

CONF = '[[check]]\nname = "t"\ncommand = "grep -q good a.txt"\nrunner = "command"\n'


def test_verified_always_has_a_passing_receipt_for_exactly_that_tree(new_project):
    project = new_project({"a.txt": "good", "b.txt": "good"}).govern(conf=CONF)
    client, seen, hashes = raebyes.Client(project.root), Counter(), {}
    passed = set()  # the contents on which this daemon has run the check, and it passed

    def contents():
        return project.read("a.txt"), project.read("b.txt")

    def note_run():
        if "good" in contents()[0]:
            passed.add(contents())

    # One daemon lives through all the examples, which makes them one long history.
    class Turns(RuleBasedStateMachine):
        # Of one size, so that only their bytes tell them apart.
        @rule(path=st.sampled_from(["a.txt", "b.txt"]), text=st.sampled_from(["good1", "good2", "bad 1"]))
        def edit(self, path, text):
            project.write(path, text)

        @rule()
        def run(self):
            client.request("reset")
            assert bool(client.run_check(["grep", "-q", "good", "a.txt"]).proof) == ("good" in contents()[0])
            note_run()

        @rule(chance=st.integers(0, 3))
        def restart(self, chance):
            if chance == 1:
                project.end_daemon(kill=True)
                zygote.daemon(project.root, project.env)
                passed.clear()
                seen["restart"] += 1

        @rule()
        def end_turn(self):
            client.verify_turn()

        @invariant()
        def verified_has_its_receipt(self):
            report = client.request("verify-turn", only_report=True)
            seen[report["verdict"]] += 1
            assert hashes.setdefault(report["tree_hash"], contents()) == contents()
            if report["verdict"] == "verified":
                assert contents() in passed
                written = map(json.loads, project.read(".raebyes/runs.lock").splitlines())
                cited = {
                    (each["tree_hash"], each["exit_code"])
                    for each in written
                    if each["id"] in report["receipts"]
                }
                assert cited == {(report["tree_hash"], 0)}

    options = {"derandomize": True, "database": None, "deadline": None, "phases": [Phase.generate]}
    options |= {"max_examples": 6, "stateful_step_count": 20, "suppress_health_check": list(HealthCheck)}
    run_state_machine_as_test(Turns, settings=settings(**options))
    assert seen.keys() >= {"verified", "blocked", "unchanged", "restart"}


def test_a_short_run_of_kills_and_crowded_hooks():
    script = Path(__file__).parents[2] / "benchmarks/endurance.py"
    argv = sys.executable, script, "--kills=4", "--agents=4", "--calls=96"
    done = subprocess.run(argv, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert sum(seen["kills"].values()) == 4 and seen["verdicts"]["verified"] and seen["calls"] == 96
