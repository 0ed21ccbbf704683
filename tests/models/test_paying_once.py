"""What lets a provider's cache hold a debate's pictures, and what is not sent twice."""

import json

import pytest
from PIL import Image

from bdog_graph import ask
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.fakes.provider import error

pytestmark = pytest.mark.usefixtures("drawn_once")
PAGES = pdf_of(text("Terms of sale"), text("Total 11.60"), text("Deposit 20.00"))
TOTAL = printed("bill", "total", "11.60", "Total")


def marked(seen, mark):
    return [block["type"][:4] for block in seen.body["messages"][0]["content"] if mark in block]


@pytest.mark.parametrize(
    ("model", "mark"),
    [("anthropic:claude-sonnet-5", "cache_control"), ("openai:gpt-5.6", "prompt_cache_breakpoint")],
)
def test_every_role_has_one_schema_and_one_marked_opening(provider, model, mark):
    provider.default = believing({"field_1": "11.60", "field_2": "not_shown"}, TOTAL)
    ask(image=pdf_of(text("Total 11.60")), form={"total": "How much?", "a b": "Who?"}, model=model)
    first, second, *debate = provider.seen
    assert len({json.dumps(each.schema) for each in provider.seen}) == 1
    assert [marked(each, mark) for each in (first, second)] == [["imag", "text"], ["imag"]]
    opening = first.body["messages"][0]["content"][:2]
    assert [each.body["messages"][0]["content"][:2] for each in debate] == [opening] * 3


LARGE = Image.new("RGB", (1024, 768), "red")


def test_a_picture_too_small_to_cache_is_not_sent_with_every_roles_fields(provider, debate):
    debate(model="openai:gpt-5.6", tools="zoom")
    assert list(provider.seen[-1].schema["properties"]) == [
        "explanation",
        "grounds",
        "remarks",
        "answer",
    ]
    assert not any(marked(each, "prompt_cache_breakpoint") for each in provider.seen)


def test_openai_is_asked_by_what_each_model_takes(provider, debate):
    for options in (
        {"model": "openai:gpt-5.4"},
        {"model": "openai:gpt-6"},
        {"model": "openai:llava"},
    ):
        debate(tools="zoom", image=LARGE, **options)
    debate(model="openai:gpt-6", method="direct")
    asked = [{key for key in each.body if "cache" in key} for each in provider.seen[::5]]
    key, options = {"prompt_cache_key"}, {"prompt_cache_options"}
    assert asked == [key, key | options, set(), options]
    assert len({each.body["prompt_cache_key"] for each in provider.seen[:10]}) == 1


def test_a_server_that_refuses_the_marks_is_asked_without(provider, debate):
    refusal = "Unknown parameter: 'messages[0].content[0].prompt_cache_breakpoint'."
    provider.plan(blueprint=[error(400, refusal)])
    assert debate(model="openai:gpt-6", tools="zoom", image=LARGE).status == "done"
    assert not any(marked(each, "prompt_cache_breakpoint") for each in provider.seen[1:])


def test_a_confirmed_fact_is_sent_once(provider):
    provider.default = believing("11.60", TOTAL)
    ask("How much?", PAGES)
    assert [each.text.count("11.60") for each in provider.seen[2:]] == [2] * 3  # and in the print


@pytest.mark.parametrize(
    ("second", "pages"), [("11.60", [2]), ("20.00", [2, 3]), ("99.00", [1, 2, 3])]
)
def test_after_both_readings_only_the_pages_in_question_are_sent(provider, second, pages):
    provider.default = believing("11.60", TOTAL, reader={"answer": second})
    ask("How much?", PAGES, rounds=1)
    shown = [[n for n in (1, 2, 3) if f"<image {n}>" in each.text] for each in provider.seen]
    assert shown == [[1, 2, 3]] * 2 + [pages] * 3
    assert [len(each.images) for each in provider.seen] == list(map(len, shown))
