"""`--cache`: accepted replies are given again to identical requests."""

import json
import os

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from bdog_graph.errors import BdogError
from bdog_graph.models.replies import Reply
from tests.fakes.provider import Ended, picks
from tests.formats.write_every_node import OWN_METHOD
from tests.support import noise_png, write_pictures

METHODS = ("direct", "cot", "self-correct", "graph-only", "bdog")


def cached_calls(result):
    return sum(call.cached for call in result.calls)


def test_a_cached_debate_is_the_same_debate_with_its_tokens_and_no_time(debate, provider, bdog):
    first, again = debate(cache=True), debate(cache=True)
    assert (provider.count, again.rounds) == (4, first.rounds)
    assert [(call.cached, call.seconds) for call in again.calls] == [(True, None)] * 4
    assert again.usage == first.usage.model_copy(update={"seconds": None})
    assert first.usage.seconds > 0
    assert "4 calls from the cache" in bdog("show", again.id).out
    assert (cached_calls(debate()), provider.count) == (0, 8)


def test_probabilities_survive_the_cache(debate, provider):
    provider.default = picks(A=0.25, B=0.75)
    results = [debate(method="direct", cache=True) for _ in range(2)]
    assert [each.probabilities for each in results] == [{"A": 0.25, "B": 0.75}] * 2
    assert provider.count == 1


@pytest.mark.parametrize(
    "change",
    [
        {"image": noise_png(8)},
        {"context": "A hint."},
        {"model": "openai:other"},
        {"temperature": 1},
        {"seed": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_whatever_shapes_a_reply_is_part_of_its_key(debate, provider, change):
    debate(method="direct", cache=True)
    assert cached_calls(debate(method="direct", cache=True, **change)) == 0


def test_another_server_under_the_same_name_shares_nothing(debate, monkeypatch):
    debate(method="direct", cache=True)
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["OPENAI_BASE_URL"] + "/")
    assert cached_calls(debate(method="direct", cache=True)) == 0


def test_samples_stay_distinct(debate, provider):
    provider.plan(answerer=[{"explanation": str(n), "answer": "A"} for n in range(5)])
    for samples in (3, 5):
        (only,) = debate(method="vote", samples=samples, cache=True).rounds
        assert len({turn.text for turn in only.turns}) == samples == provider.count


def test_a_users_method_that_repeats_a_request_gets_a_draw_each_time(debate, provider, tmp_path):
    twice = OWN_METHOD.replace(
        '[model.invoke(state["messages"])]', '[model.invoke(state["messages"]) for _ in "12"]'
    )
    (tmp_path / "mine.py").write_text(twice)
    for cached in (0, 2):
        result = debate(method=f"{tmp_path}/mine.py:build", cache=True)
        assert (cached_calls(result), provider.count) == (cached, 2)


def test_only_accepted_replies_are_kept(debate, provider):
    provider.plan(answerer=["Hmm.", Ended("refusal")])
    assert debate(method="direct", cache=True).status == "failed"
    assert (debate(method="direct", cache=True).answer, provider.count) == ("B", 3)


def test_a_chat_model_object_is_not_cached(debate):
    with pytest.raises(BdogError, match="cannot be cached"):
        debate(model=ChatOpenAI(model="mine"), cache=True)


def test_ask_batch_and_eval_share_one_cache_until_it_is_pruned(provider, bdog, tmp_path):
    photos = write_pictures(tmp_path / "photos", 3)
    rows = ({"question": "Why?", "image": f"photos/{n}.png", "answer": "a wagon"} for n in range(3))
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/critique.txt").write_text("Find the flaw.")

    def evaluate(out, *more):
        methods = [part for method in METHODS for part in ("--method", method)]
        ran = bdog(
            "eval", tmp_path / "set.jsonl", "--out", tmp_path / out, "--json", *methods, *more
        )
        return json.loads(ran.out)["methods"]

    plain = evaluate("plain")
    distinct = len({(seen.text, seen.images[0]) for seen in provider.seen})
    assert (provider.count, distinct) == (36, 33)
    evaluate("first", "--cache")
    assert provider.count == 36 + distinct  # also where methods ask the same at the same time
    edited = evaluate("edited", "--cache", "--set", f"prompts={tmp_path / 'mine'}")
    assert provider.count == 36 + distinct + 3
    for method in METHODS:
        assert edited[method]["tokens_per_question"] == plain[method]["tokens_per_question"]
        assert edited[method]["seconds_per_question"] is None
    assert "cached" in bdog("compare", tmp_path / "plain", tmp_path / "edited").out

    provider.seen.clear()
    assert bdog("ask", "Why?", "--image", photos / "0.png", "--cache").code == 0
    assert (
        bdog("batch", photos, "--question", "Why?", "--out", tmp_path / "o.csv", "--cache").code
        == 0
    )
    assert provider.seen == []
    assert "cached" not in bdog("prune", "--older-than", "1h").err
    assert f"{distinct + 3} cached replies" in bdog("prune", "--older-than", "0s").err
    bdog("ask", "Why?", "--image", photos / "0.png", "--cache")
    assert len(provider.seen) == 5


def test_a_reply_that_ran_on_still_has_when_it_is_reused():
    reply = Reply(AIMessage("and on", response_metadata={"finish_reason": "long"}))
    assert Reply.from_record(reply.as_record()).ran_on
