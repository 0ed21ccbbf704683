"""What code makes of a very small model's replies."""

import pytest

from bdog_graph.base.migrations.answers import FORMAT
from bdog_graph.base.result import Reading, Sample
from bdog_graph.base.settings import Settings
from bdog_graph.methods.small_model.topic import topic_of
from bdog_graph.methods.small_model.weighing import is_beyond_doubt, weighed
from bdog_graph.review.state import State
from tests.tools.test_page_text import page

PRINT = page(
    ["Harbour"],
    ["Harbour Book Company"],
    ["Total", "10.94", "0.66"],
    ["11.60"],
    ["51 258"],
    ["Spain Italy", "France"],
    ["4.5 million"],
)


def state_after(*replies, question="What is it?"):
    glances = [
        Sample(author=author, reading=Reading(kind="phrase", answer=said, probabilities={said: p}))
        for author, (said, p) in zip(
            ("blueprint", "proponent 1", "opponent 1"), replies, strict=False
        )
    ]
    header = dict.fromkeys(("id", "method", "version", "prompts_hash", "created"), "")
    header |= {"format": FORMAT, "question": {"text": question}, "settings": Settings()}
    look = {"tool": "read", "image": 0, "findings": PRINT.lines}
    return State.of({"header": header, "looks": [look], "glances": glances, "rounds": []})


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        ([("12.00", 0.9), ("11.60", 0.3)], "11.60"),  # what is printed outweighs what is not
        ([("12.00", 0.9), ("11.60", 0.3), ("12", 0.9)], "12.00"),  # but a sum can still win
        ([("10.94 0.66", 0.6), ("11.60", 0.5)], "11.60"),
        ([("Harbour Book", 0.6)], "Harbour Book Company"),
        ([("Harbour", 0.6)], "Harbour"),  # it is a whole line too
        ([("Spain", 0.6)], "Spain"),  # the reader has joined it to the next label
        ([("11.80", 0.2)], "11.80"),  # print that is only like it has no say
        ([("Harbor Book Company", 0.2)], "Harbor Book Company"),
        ([("4.5 million", 0.6)], "4.5 million"),
        ([("51 258 million dollars", 0.6)], "51258"),
        ([("Yes", 0.6), ("11.60", 0.5)], "Yes"),
    ],
)
def test_replies_are_weighed_by_their_checks(replies, answer):
    state = state_after(*replies)
    assert next(iter(weighed(state, state.question, state.glances))) == answer


def test_dissent_lowers_the_confidence():
    agreed, torn = (state_after(("11.60", 0.81), (other, 0.81)) for other in ("11.6", "10.94"))
    assert [weighed(s, s.question, s.glances)["11.60"] for s in (agreed, torn)] == [0.9, 0.45]


@pytest.mark.parametrize(
    ("reply", "is_sure"),
    [(("11.60", 0.9), True), (("11.60", 0.5), False), (("12.00", 0.99), False)],
)
def test_only_a_sure_answer_that_is_printed_needs_no_closer_look(reply, is_sure):
    state = state_after(reply)
    assert is_beyond_doubt(state, state.question, state.glances) == is_sure


def test_a_sure_number_that_is_not_beside_the_label_asked_for_needs_one():
    states = [
        state_after((said, 0.9), question="What is the total?") for said in ("10.94", "11.60")
    ]
    assert [is_beyond_doubt(each, each.question, each.glances) for each in states] == [True, False]


@pytest.mark.parametrize(
    ("question", "topic"),
    [
        ("What colour is the roof?", ("roof", "colour")),
        ("How many windows are there in the picture?", ("windows", "count")),
        ("Look closely. What is the date of this letter?", ("letter", "date")),
        ("Which fruit sold most?", ("Which fruit sold most?", "answer")),
        ("屋顶是什么颜色？", ("屋顶是什么颜色？", "answer")),
        ("?" * 5000, ("?" * 77 + "...", "answer")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_question_gives_its_fact_a_name(question, topic):
    assert topic_of(question) == topic
