"""What particular models and servers do that others do not."""

import json

import pytest
from langchain_core.runnables import RunnableLambda

from bdog_graph import Settings, ask, resume
from bdog_graph.models.gateway import _timeout_for
from bdog_graph.models.profiles import Profile, profile_of_name
from tests.fakes.loopback import Http
from tests.fakes.provider import GRAPH, Ended, agreeable, error, sets
from tests.models.test_gateway import CLAUDE, GEMINI, OPENAI


def completion(**message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}
    return Http(200, {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice]})


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('Perhaps {"answer": "9"}. No, count again.</think>{"answer": "7"}', "7"),
        ('{"answer": "<|begin_of_box|>7<|end_of_box|>"}<|im_end|>', "7"),
        (json.dumps({"answer": "\\( \\frac{1}{2} \\)"}), "1/2"),
        ('{"answer": "$7"}', "$7"),
        ('{"answer": "the sign says </think> stop"}', "the sign says </think> stop"),
        (completion(content=None, reasoning_content='{"answer": "7"}'), "7"),
    ],
)
def test_the_answer_is_read_out_of_its_wrappers(provider, reply, answer):
    provider.plan(answerer=[reply])
    assert (ask("How many?", method="direct").answer, provider.count) == (answer, 1)


def test_a_draft_in_the_reasoning_field_is_no_answer(provider):
    provider.default = completion(content=None, reasoning='It may be {"answer": "9"}, or')
    assert "only thinking" in ask("How many?", method="direct", attempts=2).error.message


def test_an_error_inside_a_200_is_taken_for_what_it_is(debate, provider):
    def inside(code, message):
        return Http(200, {"error": {"code": code, "message": message}})

    provider.plan(blueprint=[inside(429, "Over the free models' per-day limit.")])
    assert (debate().error.kind, provider.count) == ("quota", 1)
    provider.plan(blueprint=[inside(503, "Busy upstream.")])
    assert debate().status == "done"


def test_a_server_that_refuses_the_newer_name_for_the_limit_gets_the_older(debate, provider):
    refusal = Http(400, {"detail": [{"type": "extra_forbidden", "loc": ["max_completion_tokens"]}]})
    provider.default = lambda seen: refusal if "max_completion_tokens" in seen.body else agreeable
    assert (debate(max_tokens=70).answer, provider.count) == ("B", 5)
    assert {seen.body["max_tokens"] for seen in provider.seen} == {70}


def test_effort_and_top_p_reach_each_provider_in_its_own_words(debate, provider):
    for model in (OPENAI, CLAUDE, "google_genai:gemini-3.5-flash"):
        assert debate(model=model, method="direct", reasoning_effort="low", top_p=0.5).answer == "B"
    openai, claude, gemini = (seen.body for seen in provider.seen)
    assert (openai["reasoning_effort"], openai["top_p"]) == ("low", 0.5)
    assert (claude["output_config"]["effort"], claude["top_p"]) == ("low", 0.5)
    config = gemini["generationConfig"]
    assert (config["topP"], "low" in json.dumps(config["thinkingConfig"]).lower()) == (0.5, True)


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (GEMINI, "temperature", 0.2),
        ("anthropic:claude-sonnet-5-5", "temperature", 0.2),
        (CLAUDE, "seed", 1),
    ],
)
def test_a_setting_that_a_model_ignores_is_named_once(debate, caplog, model, name, value):
    assert debate(model=model, **{name: value}).status == "done"
    assert caplog.text.count(f"takes no {name}") == 1


def test_an_option_that_is_refused_while_thinking_is_still_sent_otherwise(debate, provider):
    provider.plan(answerer=[error(400, "'temperature' is not supported with reasoning_effort.")])
    debate(method="direct", temperature=0.2, reasoning_effort="high")
    debate(method="direct", temperature=0.2)
    sent = [(s.body.get("temperature"), s.body.get("reasoning_effort")) for s in provider.seen]
    assert sent == [(0.2, "high"), (None, "high"), (0.2, None)]


def test_writing_to_a_cache_costs_a_quarter_more(debate, provider):
    usages = [{"input_tokens": 1000}, {"input_tokens": 0, "cache_creation_input_tokens": 1000}]
    costs = []
    for usage in usages:
        provider.plan(
            blueprint=[Ended("stop", json.dumps(GRAPH), usage=usage | {"output_tokens": 0})]
        )
        costs.append(debate(model=CLAUDE, method="graph-only").calls[0].cost)
    assert costs[1] == pytest.approx(1.25 * costs[0])


@pytest.mark.parametrize(
    ("samples", "answer"),
    [
        (["0.25", "0.5", "1/2", "0.25", "0.50"], "0.5"),
        (["a wagon", "the wagon", "wagon", "sled", "sled"], "wagon"),
    ],
)
def test_samples_that_mean_the_same_count_as_one(provider, samples, answer):
    provider.plan(answerer=[{"reasoning": "so", "answer": each} for each in samples])
    answered = ask("What?", method="vote").answers[""]
    assert (answered.text, answered.support.share) == (answer, 0.6)


def test_a_reply_that_could_not_be_read_is_not_replayed_on_resume(debate, provider):
    provider.plan(opponent=["No JSON here."])
    failed = debate(attempts=1, cache=True)
    assert (failed.error.kind, resume(failed.id).answer) == ("unreadable", "B")
    assert provider.roles().count("opponent") == 2


def test_the_first_proponent_is_told_of_no_opposing_argument(debate, provider):
    provider.plan(opponent=[sets("girl", "age", "9", "she is small")])
    debate(rounds=2)
    first, second = provider.prompts("proponent")
    told = "The opponent made these changes"
    assert (told in first, told in second, "she is small" in second) == (False, True, True)


def test_anthropics_void_reply_is_discarded_and_a_full_context_is_paid_once(provider):
    provider.plan(answerer=[Ended("schema_enforcement_failed", '{"answer": "9"}'), {"answer": "7"}])
    assert ask("How many?", method="direct", model=CLAUDE).answer == "7"
    provider.default = Ended("model_context_window_exceeded", '{"ans')
    result = ask("How many?", method="direct", model=CLAUDE)
    assert (result.error.kind, result.usage.calls) == ("context", 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(403, "Country, region, or territory not supported"), "in this machine's region"),
        (error(500, "model requires more system memory (9 GiB) than is available"), "memory. Ch"),
    ],
)
def test_the_true_cause_is_given_at_once(provider, reply, cause):
    provider.default = reply
    assert cause in ask("How many?", method="direct").error.message
    assert provider.count == 1


def test_a_fault_in_a_users_model_is_no_outage():
    calls = []
    model = RunnableLambda(lambda messages, **_: (calls.append(1), {}["missing"]))
    assert "raised KeyError" in ask("How many?", method="direct", model=model).error.message
    assert len(calls) == 1


def test_the_usual_timeout_fits_the_room_of_a_reply():
    assert [_timeout_for(Profile(), Settings(), room) for room in (2000, 25_000)] == [120, 625]
    assert _timeout_for(Profile(), Settings(timeout=30), 25_000) == 30


@pytest.mark.parametrize(
    ("model", "detail", "tokens"),
    [
        ("gpt-5.4", "original", 4915),
        ("gpt-6.2-sol", "original", 4915),
        ("gpt-5.4-mini", None, 3000),
    ],
)
def test_gpt_sees_a_large_picture_whole_if_it_can(debate, provider, model, detail, tokens):
    debate(model=f"openai:{model}", method="direct")
    assert provider.seen[0].body["messages"][0]["content"][0]["image_url"].get("detail") == detail
    assert profile_of_name(f"openai:{model}").tokens_of_a_picture((2048, 2048), None) == tokens
