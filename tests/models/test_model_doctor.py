"""`raebyes doctor --agent`."""

import json

import canned_server as canned
from raebyes_agent.models import connect, health


def problems(url, model=None):
    exams = health.examine(lambda: connect(url, model))
    return {subject: f"{found} {fix}" for subject, found, fix in exams if fix}


def test_a_good_server_passes_outside_any_set_up_project(serve, new_project):
    server = serve(canned.calls("open_file", path="README.md"), probes=canned.vllm())
    told = json.loads(new_project().must("doctor", "--base-url", server.url, "--json").stdout)
    found = {exam["subject"]: exam["found"] for exam in told["exams"]}
    assert told["ok"] and found["model server"] == f"vLLM at {server.url}"
    assert (found["model"], found["context"]) == ("openai/gpt-oss-20b.", "16,384 tokens.")
    assert "called a tool" in found["trial"]


def test_each_problem_comes_with_its_fix(serve):
    small = problems(serve(canned.says("No."), probes=canned.lm_studio(context=4096)).url)
    assert small.keys() == {"context"} and "--context-length 32768" in small["context"]
    assert problems(serve().url, "any").keys() == {"trial"}
    with canned.dead_port() as dead:
        assert "llama-server -hf" in problems(f"127.0.0.1:{dead}")["model server"]
