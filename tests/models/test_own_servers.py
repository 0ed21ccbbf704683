"""Models on servers that people run themselves, which may be weak, slow or very small."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_ollama import ChatOllama

from bdog_graph import BdogError, ask
from bdog_graph.models.profiles import profile_of_chat
from tests.fakes.loopback import Http, free_port
from tests.fakes.ollama import FakeOllama
from tests.fakes.provider import GRAPH, Ended, picks
from tests.support import noise_png

SIX_PAGES = [noise_png(40 + n) for n in range(6)]
LLAMA_CPP = {"id": "model.gguf", "owned_by": "llamacpp", "meta": {"n_params": 4 * 10**9}}


@pytest.fixture
def ollama(provider, monkeypatch):
    monkeypatch.setattr("bdog_graph.models.ollama._contexts", {})
    with FakeOllama() as fake:
        monkeypatch.setenv("OLLAMA_HOST", fake.url)
        yield fake
    assert not fake.misfits


def named(way, server, monkeypatch):
    if way == "object":
        return ChatOllama(model="any", base_url=server.url)
    if way != "OLLAMA_HOST":
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
        monkeypatch.setenv(way, f"{server.url}/v1/")
    return {"OPENAI_BASE_URL": "openai:any", "BDOG_ENDPOINT_LAB_URL": "lab:any"}.get(
        way, "ollama:any"
    )


@pytest.mark.parametrize(
    "way",
    [
        "OLLAMA_HOST",
        "OPENAI_BASE_URL",
        "BDOG_ENDPOINT_OLLAMA_URL",
        "BDOG_ENDPOINT_LAB_URL",
        "object",
    ],
)
def test_six_pages_all_arrive_however_ollama_is_named(ollama, monkeypatch, way):
    result = ask("What?", SIX_PAGES, model=named(way, ollama, monkeypatch), tools="none")
    assert result.answer == "a wagon"
    assert [(seen.api, len(seen.images)) for seen in ollama.seen] == [("ollama", 6)] * 4
    options = [seen.body["options"] for seen in ollama.seen]
    assert {(each["num_ctx"], each["repeat_penalty"]) for each in options} == {(32768, 1)}


@pytest.mark.parametrize("is_old", [False, True])
def test_the_context_grows_when_the_estimate_was_too_low(ollama, is_old):
    ollama.tokens_of_a_picture, ollama.is_old = 7000, is_old
    result = ask("What?", SIX_PAGES, model="ollama:any", method="direct")
    assert (result.answer, len(ollama.seen[-1].images)) == ("a wagon", 6)
    assert ollama.seen[-1].body["options"]["num_ctx"] == 65536


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("given", [{"image": SIX_PAGES}, {"context": "many words " * 2000}])
def test_what_cannot_fit_is_a_context_error(ollama, given, is_old):
    ollama.longest_context, ollama.is_old = 4096, is_old
    assert ask("What?", model="ollama:any", method="direct", **given).error.kind == "context"


def test_an_ollama_whose_own_api_is_hidden_answers_only_what_surely_fits(ollama, monkeypatch):
    ollama.is_hidden = True
    monkeypatch.setenv("OPENAI_BASE_URL", f"{ollama.url}/v1")
    assert ask("What?", SIX_PAGES[0], model="openai:any", method="direct").answer == "a wagon"
    error = ask("What?", SIX_PAGES, model="openai:any", method="direct").error
    assert (error.kind, "/api/chat" in error.message) == ("context", True)


def test_ollama_is_asked_whether_the_model_sees_and_thinks(ollama, debate):
    debate(model="ollama:plain", method="direct", reasoning_effort="low")
    assert "think" not in ollama.seen[-1].body
    ollama.capabilities.append("thinking")
    debate(model="ollama:gemma4", method="direct")
    options = ollama.seen[-1].body["options"]
    assert options["num_ctx"] > options["num_predict"] == 25_000
    debate(model="ollama:gemma4", method="direct", reasoning_effort="none")
    assert ollama.seen[-1].body["think"] is False
    ollama.capabilities = ["completion"]
    assert debate(model="ollama:blind").error.kind == "vision"
    assert ollama.count == 3


def test_calls_wait_here_and_not_in_ollamas_queue(ollama, debate):
    ollama.seconds = 0.5
    with ThreadPoolExecutor(8) as pool:
        how = {"model": "ollama:any", "method": "direct", "timeout": 2.5, "attempts": 1}
        results = list(pool.map(lambda _: debate(**how), range(8)))
    assert {each.answer for each in results} == {"B"}


def test_ollamas_failures_say_what_to_do(ollama, debate, monkeypatch):
    with pytest.raises(BdogError, match="ollama pull no-such-model"):
        debate(model="ollama:no-such-model")
    ollama.default = Http(500, {"error": "model requires more system memory (9 GiB)"})
    assert "does not fit in its server's memory" in debate(model="ollama:large").error.message
    assert ollama.count == 1
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    with pytest.raises(BdogError, match="ollama serve"):
        debate(model="ollama:absent")


@pytest.mark.parametrize(
    ("name", "is_very_small"),
    [
        ("HuggingFaceTB/SmolVLM-256M-Instruct", True),
        ("qwen3.5:0.8b", True),
        ("lfm2-vl-450m-Q8_0.gguf", True),
        ("qwen3-vl:8b", False),
        ("Qwen3-30B-A0.6B", False),
        ("glm-4-9b-chat-1m", False),
        ("gpt-5.4-mini", False),
    ],
)
def test_a_very_small_model_is_known_by_its_name(name, is_very_small):
    class Chat:
        model_name = name

    assert profile_of_chat(Chat()).is_very_small == is_very_small


@pytest.mark.parametrize("server", ["ollama", "llama.cpp", "one with no probabilities"])
def test_a_very_small_model_is_asked_short_questions_on_any_server(
    ollama, provider, debate, server
):
    fake, model = (ollama, "ollama:any") if server == "ollama" else (provider, "openai:any")
    ollama.parameters, provider.models = 409_252_800, [LLAMA_CPP | {"meta": {"n_params": 10**8}}]

    def reply(seen):
        if seen.schema is None:
            return Ended("stop", " A wagon.")
        pull, push = seen.options["pull"], seen.options["push"]
        return {"answer": pull} if "no prob" in server else picks(**{pull: 0.99, push: 0.01})

    fake.default = reply
    assert debate(model=model, tools="zoom").answer == "B"
    assert debate(model=model, tools="zoom", choices=[]).answer == "A wagon"
    assert {*fake.roles()} == {"answerer"}
    assert not any("JSON" in seen.text for seen in fake.seen)


def test_lists_are_bounded_only_where_the_server_allows(provider, debate):
    debate(model="openai:hosted")
    provider.models = [LLAMA_CPP]
    debate(model="openai:own")
    hosted, own = (provider.seen[n].schema["properties"] for n in (0, 4))
    assert [each.get("maxItems") for each in hosted.values()] == [None] * len(hosted)
    assert [own[name]["maxItems"] for name in GRAPH] == [80] * 3


RELATION = json.dumps(GRAPH["relations"][0])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GRAPH)[:-2] + f", {RELATION}" * 30 + ', {"subject": "girl", "pre',
        json.dumps(GRAPH) + "\n " * 500,
    ],
)
def test_a_reply_that_runs_on_is_salvaged(provider, debate, text):
    provider.plan(blueprint=[Ended("length", text)])
    result = debate()
    assert provider.roles().count("blueprint") == 1
    assert len(result.blueprint.relations) == 1


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("blueprint", json.dumps({"objects": [f"cow {n}" for n in range(200)]})[:-9]),
        ("blueprint", '{"explanation": "' + "so it is, " * 200),
        ("moderator", '{"explanation": "Plain.", "answer": "' + "a wagon and " * 200),
    ],
)
def test_a_reply_that_had_more_to_say_is_asked_for_again(provider, debate, role, text):
    provider.plan(**{role: [Ended("length", text)]})
    assert debate(choices=[]).answer == "a wagon"
    assert provider.roles().count(role) == 2
