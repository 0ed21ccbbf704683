"""Each provider's real client against a loopback server."""

import time

import pytest
from langchain_openai import ChatOpenAI

from bdog_graph import BdogError, resume
from bdog_graph.models import request
from tests.fakes import rules
from tests.fakes.loopback import Http
from tests.fakes.provider import GRAPH, KEY, Ended, FakeProvider, agreeable, error, sets

OPENAI, GEMINI = "openai:gpt-5.4-mini", "google_genai:gemini-3.8-flash"
CLAUDE = "anthropic:claude-sonnet-4-6"


@pytest.fixture(params=["chat", "responses", "gemini", "anthropic"])
def model(request, provider):
    if request.param == "responses":
        return ChatOpenAI(model="gpt-5.4-mini", use_responses_api=True, max_retries=0)
    return {"chat": OPENAI, "gemini": GEMINI, "anthropic": CLAUDE}[request.param]


def test_a_debate_sends_the_image_and_a_schema_and_is_priced(debate, provider, model, picture):
    provider.plan(opponent=[sets("wagon", "colour", "blue")])
    result = debate(model=model, rounds=1, seed=7)
    assert (result.answer, result.answer_text) == ("B", "pull")
    assert all(seen.images == [("image/png", picture.read_bytes())] for seen in provider.seen)
    assert all(seen.schema for seen in provider.seen)
    usage = result.usage
    assert (provider.count, usage.calls, usage.input_tokens, usage.output_tokens) == (4, 4, 400, 80)
    assert 0 < usage.cost < 0.01


def test_the_fake_refuses_what_the_real_services_refuse():
    assert rules.schema_complaint(request.record(name=request.TEXT | {"maxLength": 9}), "gemini")
    assert rules.schema_complaint({"type": "object", "properties": {}}, "openai")


@pytest.mark.parametrize("fault", [error(500, "oops"), error(429, "slow"), Http(0), Ended("empty")])
def test_a_passing_fault_is_retried_in_one_layer(debate, provider, model, fault):
    provider.plan(blueprint=[fault] * 3)
    failed = debate(model=model, attempts=3)
    assert (failed.status, failed.answer, provider.count) == ("failed", None, 3)
    provider.plan(blueprint=[fault] * 2)
    assert resume(failed.id, model=None if isinstance(model, str) else model).status == "done"


def test_a_reply_that_never_comes_times_out(debate, provider, model):
    provider.plan(blueprint=[provider.hang])
    result = debate(model=model, timeout=0.5, attempts=1)
    assert result.error.kind == "unavailable"
    assert "0.5 s" in result.error.message


@pytest.mark.parametrize(
    "slow_down",
    [
        error(429, "slow down", retry_after="0.4"),
        error(429, "slow down", retry_after_ms="400"),
        error(429, "Rate limit reached. Please try again in 400ms."),
    ],
)
def test_a_requested_wait_is_honoured(debate, provider, model, slow_down):
    times = []
    provider.plan(
        blueprint=[lambda _, r=r: times.append(time.monotonic()) or r for r in (slow_down, GRAPH)]
    )
    assert debate(model=model).status == "done"
    assert times[1] - times[0] >= 0.4


@pytest.mark.parametrize(
    ("fault", "kind", "advice"),
    [
        (error(401, "bad key"), "auth", "Check "),
        (error(404, "no such model"), "model", "model's name"),
        (error(429, "You exceeded your current quota.", "insufficient_quota"), "quota", "credit"),
        (error(429, "Your prepayment credits are depleted."), "quota", "credit"),
        (error(400, "You have reached your specified API usage limits."), "quota", "credit"),
        (error(429, "Request too large for it on tokens per min."), "request", "too large"),
        (error(400, "At most 0 image(s) may be provided in one prompt."), "vision", "vision model"),
        (error(400, "image_url is only supported by certain models."), "vision", "vision model"),
        (error(400, "This model's maximum context length is 4096 tokens"), "context", "context"),
        (error(400, "You uploaded an unsupported image."), "request", "unsupported image"),
        (Ended("refusal"), "refused", "declined"),
        (Ended("filtered"), "refused", "declined"),
        (Ended("blocked"), "refused", "declined"),
    ],
)
def test_a_lasting_fault_is_named_and_not_retried(debate, provider, model, fault, kind, advice):
    provider.plan(blueprint=[fault])
    result = debate(model=model)
    assert (result.status, result.error.kind, provider.count) == ("failed", kind, 1)
    assert advice in result.error.message


@pytest.mark.parametrize(
    ("spec", "variable"), [(OPENAI, "OPENAI_API_KEY"), (GEMINI, "GOOGLE_API_KEY")]
)
def test_a_wrong_key_is_named_but_never_stored(debate, monkeypatch, home, spec, variable):
    monkeypatch.setenv(variable, "wrong-and-secret")
    assert variable in debate(model=spec).error.message
    assert not any(b"wrong-and-secret" in path.read_bytes() for path in home.glob("*.sqlite*"))


@pytest.mark.parametrize("text", ['{"objects": [], "attributes": [{"object": "wag', ""])
def test_a_reply_cut_short_gets_more_tokens_and_is_never_agreement(debate, provider, model, text):
    provider.plan(opponent=[Ended("length", text)] * 3)
    result = debate(model=model, max_tokens=100)
    assert [seen.max_tokens for seen in provider.seen[2:]] == [100, 200, 400]
    assert (result.error.kind, result.rounds, result.usage.output_tokens) == ("truncated", [], 100)
    assert "400 tokens" in result.error.message


@pytest.mark.parametrize("text", ["No objections.", '{"objects": [{"name": "x"}, ', '{"other": 1}'])
def test_an_unreadable_reply_is_asked_for_again_with_the_cause(debate, provider, model, text):
    provider.plan(opponent=[text])
    result = debate(model=model)
    assert "could not be used" in provider.prompts("opponent")[1]
    assert [call.accepted for call in result.calls] == [True, True, False, True, True]


def test_a_server_that_rejects_schemas_is_asked_in_the_prompt(debate, provider):
    rejection = error(400, "response_format is not supported")
    provider.default = lambda seen: rejection if seen.schema else agreeable(seen)
    assert debate(model=OPENAI).answer == "B"
    assert provider.count == 5
    assert all("follow this schema" in seen.text for seen in provider.seen[1:])


def test_a_compatible_server_is_told_the_limit_by_both_names_while_it_takes_them(debate, provider):
    provider.plan(proponent=[error(400, "Unsupported parameter: 'max_tokens'.")])
    assert debate(model=OPENAI, max_tokens=70).answer == "B"
    assert [seen.body.get("max_tokens") for seen in provider.seen] == [70, 70, None, None, None]
    assert {seen.max_tokens for seen in provider.seen} == {70}


def test_a_prompt_that_fits_the_context_only_without_the_limit_is_answered(debate, provider):
    tight = error(400, "'max_tokens' is too large: 4096. The maximum context length is 4096.")
    provider.default = lambda seen: tight if "max_completion_tokens" in seen.body else agreeable
    assert debate(model=OPENAI).answer == "B"
    provider.default = tight
    assert debate(model=OPENAI).error.kind == "context"


def test_a_limit_that_was_all_spent_on_thinking_is_doubled(debate, provider):
    provider.plan(blueprint=[error(400, "Sorry, max_tokens or model output limit was reached.")])
    assert debate(model=OPENAI, max_tokens=70).answer == "B"
    assert [seen.max_tokens for seen in provider.seen[:3]] == [70, 140, 140]


def test_a_server_that_ignores_schemas_is_asked_in_the_prompt(debate, provider):
    provider.default = lambda seen: agreeable(seen) if "this schema" in seen.text else "A wagon."
    assert debate(model=OPENAI).answer == "B"
    assert provider.count == 5


def test_each_role_and_debater_has_its_own_model_and_each_endpoint_its_own_key(
    debate, provider, monkeypatch
):
    with FakeProvider() as lab:
        monkeypatch.setenv("BDOG_ENDPOINT_LAB_URL", f"{lab.url}/v1")
        monkeypatch.setenv("BDOG_ENDPOINT_LAB_KEY", "fake-key-of-the-lab")
        result = debate(
            model=OPENAI, debaters=2, opponent_models="lab:a,lab:b", moderator_model=GEMINI
        )
    assert sorted((seen.role, seen.model, seen.key) for seen in lab.seen) == [
        ("opponent", name, "fake-key-of-the-lab") for name in "ab"
    ]
    assert [seen.api for seen in provider.seen] == ["chat", "chat", "chat", "gemini"]
    assert result.usage.cost is None


def test_an_endpoint_without_a_key_is_not_sent_openais(debate, provider, monkeypatch):
    monkeypatch.setenv("BDOG_ENDPOINT_LAB_URL", f"{provider.url}/v1")
    assert "BDOG_ENDPOINT_LAB_KEY" in debate(model="lab:a").error.message
    assert provider.seen[0].key != KEY


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gpt-5.4", "PROVIDER:NAME"),
        ("nobody:x", "no provider 'nobody'"),
        (GEMINI, "GOOGLE_API_KEY"),
    ],
)
def test_an_unusable_model_is_refused_before_any_call(debate, provider, monkeypatch, spec, cause):
    monkeypatch.delenv("GOOGLE_API_KEY")
    with pytest.raises(BdogError, match=cause):
        debate(model=OPENAI, moderator_model=spec)
    assert provider.count == 0


def test_one_unreadable_reply_changes_no_other_debates_prompts(debate, provider):
    provider.plan(blueprint=["Hmm."])
    debate(debaters=2)
    assert ["this schema" in seen.text for seen in provider.seen] == [False] + [True] * 6
    provider.seen.clear()
    debate()
    assert not any("this schema" in seen.text for seen in provider.seen)
