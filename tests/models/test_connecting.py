"""Finding a server, and learning what it serves."""

import threading

import pytest

import canned_server as canned
from canned_server import dead_port, document, says
from raebyes_agent.models import connect
from raebyes_agent.models.model import Message, ModelError, Unreachable

HELLO = [Message("user", "Hello.")]


@pytest.mark.parametrize(
    ("probes", "expected"),
    [
        (canned.llama_server(), ("llama-server", "served", 8192)),
        (canned.ollama(context=20000), ("Ollama", "gpt-oss:20b", 20000)),
        (canned.vllm(), ("vLLM", "openai/gpt-oss-20b", 16384)),
        (canned.lm_studio(), ("LM Studio", "openai/gpt-oss-20b", 4096)),
    ],
)
def test_each_server_is_found_past_a_dead_port_and_a_web_application(serve, probes, expected, monkeypatch):
    monkeypatch.setenv("RAEBYES_API_KEY", "secret")
    application = serve(probes={"/props": [], "/v1/models": {"data": [1]}, "/api/tags": {"models": [{}]}})
    server = serve(probes=probes)
    with dead_port() as dead:
        model = connect(ports=[dead, application.port, server.port])
    assert (model.server, model.name, model.context, model.url) == (*expected, server.url)
    assert not server.asked
    assert not any("Authorization" in headers for *_, headers in application.seen + server.seen)


def test_discovery_goes_on_to_the_server_that_has_the_model(serve):
    ports = [serve(probes=canned.ollama()).port, serve(probes=canned.vllm()).port]
    assert connect(None, "openai/gpt-oss-20b", ports=ports).server == "vLLM"
    with pytest.raises(ModelError, match=r"(?s)no model absent.*ollama pull.*vllm serve"):
        connect(None, "absent", ports=ports)


def test_no_server_is_an_error_with_the_commands_that_start_one(serve):
    commands = r"(?s)llama-server -hf.*ollama serve.*vllm serve.*lms server start"
    with dead_port() as dead:
        with pytest.raises(Unreachable, match=commands):
            connect(ports=[dead, serve().port])
        with pytest.raises(Unreachable, match=commands):
            connect(f"http://127.0.0.1:{dead}/v1", "any")


def test_a_server_that_went_away_is_named_with_its_own_command():
    with canned.CannedServer(probes=canned.vllm()) as server:
        model = connect(server.url)
    with pytest.raises(Unreachable, match="Start it again: vllm serve"):
        model.complete(HELLO)


@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_plain_endpoint_needs_no_probe_and_is_reached_past_any_proxy(serve, tail, monkeypatch):
    server, proxy = serve(says("Hi.")), serve()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("RAEBYES_API_KEY", "secret")
    model = connect(server.url + tail, "mine", context=5000)
    assert (model.server, model.context) == ("chat endpoint", 5000)
    assert model.complete(HELLO).message == Message("assistant", "Hi.")
    assert server.seen[-1][2]["Authorization"] == "Bearer secret" and not proxy.seen


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1", "http://", "http://127.0.0.1:x", "http://a b", "http://[1"]
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(ModelError, match="must look like"):
        connect(url, "any")


def test_what_cannot_work_says_what_to_do(serve):
    loading = {"/props": document({"error": {"message": "Loading model"}}, 503)}
    for server, options, words in [
        (serve(), {}, "Name one with --model"),
        (serve(), {"effort": "most"}, "low, medium or high"),
        (serve(), {"context": 0}, "at least 256"),
        (serve(probes=loading), {}, "not ready.*Loading model"),
        (serve(probes=canned.lm_studio()), {"model": "on-disk"}, "lms load"),
        (serve(probes={"/api/tags": {"models": []}}), {}, "ollama pull"),
        (serve(probes=canned.ollama()), {"harmony": True}, "llama-server or vLLM"),
    ]:
        with pytest.raises(ModelError, match=words):
            connect(server.url, **options)


def test_a_context_is_never_taken_for_more_than_the_server_has(serve):
    server = serve(says("One."), says("Two."), probes=canned.llama_server(context=4096))
    assert connect(server.url, context=2048).context == 2048
    model = connect(server.url, "other", context=9000)
    assert model.context == 4096
    assert model.complete(HELLO).repairs == (
        "llama-server serves only served, so that is used for other.",
        "The model is loaded with a context of 4096 tokens, not 9000.",
    )
    assert model.complete(HELLO).repairs == ()


def test_ollama_loads_a_context_of_our_size_and_may_not_cut_it(serve):
    server = serve(probes=canned.ollama(context=4096))
    connect(server.url)
    [load] = [body for path, body, _ in server.seen if path == "/api/chat"]
    assert (load["options"], load["truncate"], load["shift"]) == ({"num_ctx": 32768}, False, False)


def test_a_router_is_asked_about_the_model_that_was_named(serve):
    probes = {
        "/props": {"role": "router", "default_generation_settings": {"n_ctx": 0}},
        "/v1/models": {"data": [{"id": "a/small"}, {"id": "big"}]},
        "/props?model=a%2Fsmall": canned.llama_server(context=1024)["/props"],
    }
    assert connect(serve(probes=probes).url, "a/small").context == 1024


def test_a_silent_server_ends_in_an_error(serve):
    model = connect(serve(canned.Answer([], stalls=True)).url, "any", patience=0.2)
    with pytest.raises(ModelError, match=r"sent nothing for 0\.2 seconds"):
        model.complete(HELLO, cancel=threading.Event())
