"""The one graph: its shape, the small graphs behind its nodes, and its one kind of answer."""

import sqlite3
import time
from contextlib import closing

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from bdog_graph import BdogError, Settings, ask, build_graph, resume
from tests.documents import pdf_of, text
from tests.fakes.provider import agreeable, error
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("drawn_once")
BILL = pdf_of(text("Harbour Books") + text("Total 11.60", down=200))


def test_a_baseline_that_fails_midway_shows_its_steps_and_repeats_none(debate, provider):
    provider.plan(answerer=[agreeable, agreeable, error(400, "No.")])
    events = []
    failed = debate(method="self-correct", on_event=events.append)
    assert [each.role for each in failed.open_turns] == ["first attempt", "critique"]
    assert [each["turn"]["role"] for each in events if "turn" in each] == [
        "first attempt",
        "critique",
    ]
    ended = resume(failed.id)
    assert (failed.usage.calls, ended.usage.calls, provider.count) == (2, 3, 4)
    assert (len(ended.rounds[0].turns), ended.open_turns) == (2, [])


@pytest.mark.parametrize("method", ["vote", "mad"])
def test_a_small_graph_goes_on_under_a_checkpointer_that_is_not_async(provider, method):
    def last(seen):  # it fails once the other samples are in, which would else be asked again
        time.sleep(1.5)
        return error(400, "No.")

    provider.plan(answerer=[*[agreeable] * 4, last], opponent=[error(400, "No.")])
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        graph = build_graph(Settings(method=method), checkpointer=SqliteSaver(database))
        config = {"configurable": {"thread_id": "1"}}
        with pytest.raises(BdogError):
            graph.invoke({"question": "What?"}, config)
        result = graph.invoke(None, config)["result"]
    assert result["answer"] == "a wagon"
    assert (
        len({call["name"] for call in result["calls"]})
        == result["usage"]["calls"]
        == provider.count - 1
    )


def answering(said):
    def reply(seen):
        wanted = seen.schema["properties"].get("answer")
        if wanted is None:
            return agreeable(seen)
        return agreeable(seen) | {
            "grounds": [],
            "answer": {"it": said} if "properties" in wanted else said,
        }

    return reply


@pytest.mark.parametrize("said", ["11.60", "11.80", "Harbour Books", "a ship", "not shown"])
@pytest.mark.parametrize("method", ["bdog", "adaptive", "direct", "vote", "mad", "graph-only"])
def test_a_question_is_rated_as_a_form_of_one_field_is(provider, method, said):
    provider.default = answering(said)
    options = {
        "image": BILL,
        "method": method,
        "tools": ["read"],
        "review": ["unsure"],
        "samples": 2,
    }
    results = ask("What is it?", **options), ask(form={"it": "What is it?"}, **options)
    question, form = (
        (each.status, *(e.model_dump(exclude={"grounds"}) for e in each.standing.answers.values()))
        for each in results
    )
    assert question == form
    if said in ("11.60", "11.80"):
        has_a_witness = method in ("bdog", "adaptive", "vote")
        assert question[0] == ("done" if said == "11.60" and has_a_witness else "waiting")


def test_a_users_own_method_fills_a_form_field_by_field(provider):
    provider.default = lambda seen: (
        "11.60" if "total" in seen.text.partition("Question")[2] else "Harbour Books"
    )
    form = {"shop": "Who sold it?", "total": {"question": "What is the total?", "type": "number"}}
    result = ask(
        image=BILL, form=form, method=f"{ROOT}/examples/describe_first.py:build", tools=["read"]
    )
    assert [(each.value, each.confidence) for each in result.fields.values()] == [
        ("Harbour Books", 0.75),
        (11.6, 0.75),
    ]


def test_a_prompt_file_that_nothing_reads_is_refused_by_name(debate, tmp_path):
    (tmp_path / "answer.txt").write_text('{% include "house_style.txt" %}')
    (tmp_path / "house_style.txt").write_text("Be brief.")
    assert debate(prompts=str(tmp_path)).status == "done"
    (tmp_path / "moderater.txt").write_text("Be fair.")
    with pytest.raises(BdogError, match=r"moderater\.txt is not used"):
        debate(prompts=str(tmp_path))
