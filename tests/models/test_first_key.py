"""What a first paying user would meet, going by the providers' own documentation."""

import asyncio
import io
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_openai import ChatOpenAI
from PIL import Image

from bdog_graph import ask, build_graph
from bdog_graph.apps.server.users import identify
from bdog_graph.models import budget, failures
from bdog_graph.models.providers import require_usable
from tests.fakes.provider import Ended, agreeable, error
from tests.support import data_url

CLAUDE = "anthropic:claude-opus-4-7"


@pytest.mark.parametrize(
    "failure",
    [
        error(503, "Grammar compilation is temporarily unavailable."),
        error(529, "Overloaded while compiling the json_schema"),
        error(500, "Internal error in structured outputs"),
    ],
)
def test_a_passing_failure_that_names_the_schema_does_not_turn_it_off(debate, provider, failure):
    provider.plan(blueprint=[failure])
    assert debate(model=CLAUDE).status == "done"
    assert [bool(each.schema) for each in provider.seen] == [True] * 5


def test_a_schema_that_is_too_large_is_the_only_one_that_is_dropped(debate, provider):
    provider.plan(blueprint=[error(400, "The compiled grammar is too large.")])
    assert debate(model=CLAUDE).status == "done"
    assert [bool(each.schema) for each in provider.seen] == [True, False, True, True, True]


@pytest.mark.parametrize("model", ["openai:gpt-5.6", CLAUDE, "google_genai:gemini-3.8-flash"])
def test_the_largest_form_is_answered(provider, picture, model):
    column = {"question": "Which?", "choices": [f"kind {n}" for n in range(26)]}
    table = {"question": "What?", "columns": {f"c{n}": column for n in range(20)}}
    form = {f"t{n}": table for n in range(3)} | {f"f{n}": column for n in range(37)}
    provider.default = lambda seen: agreeable(seen) | {"answer": dict.fromkeys(form, "not_shown")}
    result = ask(image=picture, form=form, model=model, method="adaptive", tools="none")
    assert (result.status, len(result.fields)) == ("done", 40)


@pytest.mark.parametrize(
    ("model", "options", "max_tokens"),
    [
        ("openai:gpt-5.4-mini", {}, 25_000),
        ("google_genai:gemini-3.8-flash", {}, 25_000),
        (CLAUDE, {"reasoning_effort": "high"}, 25_000),
        ("openai:gpt-5.4-mini", {"reasoning_effort": "none"}, 4096),
        ("openai:gpt-5.4-mini", {"max_tokens": 900}, 900),
    ],
)
def test_a_model_that_thinks_has_more_tokens_from_the_start(
    debate, provider, model, options, max_tokens
):
    assert debate(model=model, method="direct", **options).status == "done"
    assert [each.max_tokens for each in provider.seen] == [max_tokens]


def test_the_limit_that_a_reply_needed_is_remembered(debate, provider):
    provider.default = lambda seen: Ended("length") if seen.max_tokens < 8000 else agreeable(seen)
    assert debate(model="openai:unheard-of").usage.calls == 5


def test_a_reply_that_runs_on_is_asked_again_when_the_top_limit_is_remembered(debate, provider):
    cut = Ended("length")
    provider.plan(blueprint=[cut, cut], opponent=[cut, cut])
    assert debate(model="openai:unheard-of").status == "done"
    assert [each.max_tokens for each in provider.seen] == [4096, 8192, *[16384] * 6]


def test_a_call_that_timed_out_counts_as_perhaps_paid(debate, provider):
    provider.plan(answerer=[provider.hang])
    lost, kept = debate(method="direct", timeout=3).calls
    assert (lost.timed_out, lost.accepted, kept.timed_out) == (True, False, False)
    assert lost.cost > 0


def test_a_refusal_gives_its_cause_and_no_advice_to_resume(provider, picture, bdog):
    provider.default = Ended("refusal")
    ended = bdog("ask", "How?", "--image", picture, "--model", CLAUDE, "--method", "cot")
    assert "cyber; It could do harm." in " ".join(ended.err.split())
    assert "resume" not in ended.out + ended.err


@pytest.mark.parametrize("method", ["bdog", "cot", "mad", "ddcot", "self-correct", "vote"])
def test_no_method_asks_for_a_models_own_reasoning(debate, provider, method):
    assert debate(model=CLAUDE, method=method).status == "done"
    assert not any("reasoning" in each.schema["properties"] for each in provider.seen)


def test_the_responses_api_is_told_to_keep_nothing(debate, provider):
    debate(model=ChatOpenAI(model="gpt-5.6", use_responses_api=True))
    assert ({each.api for each in provider.seen}, provider.kept) == ({"responses"}, 0)


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ("Please try again in 1m12.5s. Visit us.", 72.5),
        ("try again in 350ms", 0.35),
        ("Try again in 2h3m.", 7380),
        ("Please retry after 6 seconds.", 6),
        ("'retryDelay': '41s'", 41),
        ("try again in a while", None),
    ],
)
def test_a_wait_is_read_from_the_words(said, seconds):
    assert failures.requested_wait(RuntimeError(said)) == pytest.approx(seconds)


def test_a_days_limit_is_not_tried_again(debate, provider):
    provider.default = error(429, "Rate limit reached on requests per day (RPD): Limit 200")
    assert (debate().error.kind, provider.count) == ("quota", 1)


@pytest.mark.parametrize(
    "said",
    [
        "on tokens per min (TPM): Limit 30000, Used 29000, Requested 25000. Try again in 1ms",
        "would exceed your organization's rate limit of 30,000 input tokens per minute",
    ],
)
def test_calls_are_spaced_once_a_limit_of_tokens_is_known(debate, provider, monkeypatch, said):
    def answer(seen):
        times.append(time.monotonic())
        return agreeable(seen)

    times, provider.default = [], answer
    monkeypatch.setattr(budget, "_MINUTE", 0.5)
    provider.plan(answerer=[error(429, said)])
    debate(method="direct")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: debate(method="direct", context="word " * 19_000), range(3)))
    assert max(times[1:]) - min(times[1:]) > 0.6


def test_very_large_calls_do_not_all_start_together():
    async def call():
        async with pace.turn(160_000):
            order.append("begins")
            await asyncio.sleep(0.01)
            order.append("ends")

    async def three():
        await asyncio.gather(call(), call(), call())

    pace, order = budget.Pace(), []
    asyncio.run(three())
    assert order == ["begins", "ends"] * 3


@pytest.mark.parametrize(
    ("model", "edge", "side"),
    [
        (CLAUDE, None, 2000),
        (CLAUDE, 4000, 2576),
        ("anthropic:claude-sonnet-4-20250514", 4000, 1568),
    ],
)
def test_claude_is_sent_what_it_takes(provider, tmp_path, model, edge, side):
    Image.new("RGB", (4000, 1000), "red").save(wide := tmp_path / "wide.png")
    ask("What?", wide, model=model, method="direct", image_edge=edge)
    assert Image.open(io.BytesIO(provider.seen[0].images[0][1])).width == side


def test_vertex_and_studio_are_accepted_as_they_come(monkeypatch, provider, picture):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    require_usable("google_genai:gemini-3.8-flash")
    assert identify({"host": "127.0.0.1", "origin": "https://eu.smith.langchain.com"}).reviews
    given = {"question": "What?", "images": [data_url(picture.read_bytes())], "form": {}}
    assert build_graph().invoke(given)["result"]["status"] == "done"
