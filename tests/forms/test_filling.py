from datetime import date

import pytest
from langchain_core.messages import HumanMessage

from bdog_graph import BdogError, Decision, as_tool, ask, resume
from bdog_graph.base.settings import METHODS
from bdog_graph.runtime.chat import reply_text
from tests.documents import pdf_of, text
from tests.fakes.provider import agreeable, sets
from tests.forms.filling import ANSWERS, FORM, PRINTED, filling
from tests.support import data_url

pytestmark = pytest.mark.usefixtures("drawn_once")
RECEIPT = pdf_of("".join(text(each, down=80 * n) for n, each in enumerate(PRINTED.values(), 1)))


@pytest.fixture
def fill(provider):
    provider.default = filling()
    return lambda **options: ask(**{"image": RECEIPT, "form": FORM} | options)


def values(result):
    return [each.value for each in result.fields.values()]


def test_one_debate_gives_every_field_its_value_and_grounds(fill, provider, bdog):
    result = fill(id="a")
    assert provider.roles() == ["blueprint", "reader", "proponent", "opponent", "moderator"]
    assert values(result) == ["Harbour Books", date(2018, 3, 5), 7, None, "cash"]
    total, signed = (result.model_dump(mode="json")["fields"][n] for n in ("total", "signed"))
    assert (total["text"], total["confidence"], total["reviewer"]) == ("RM 7.00", 0.95, None)
    assert [(each["fact"], each["check"]) for each in total["grounds"]] == [
        ("form: total = RM 7.00", "confirmed")
    ]
    assert (signed["status"], signed["confidence"], result.confidence) == ("not_shown", 0.9, 0.9)
    for view in (bdog("show", "a").out, reply_text(result)):
        assert "date: 2018-03-05" in view
        assert "signed: not shown" in view


def test_a_further_round_is_only_about_fields_in_dispute(fill, provider):
    objection = lambda seen: filling(opponent={"total": "1.00"})(seen) | sets("receipt", "x", "y")  # noqa: E731
    ruling = lambda seen: filling()(seen) | {"keep_1": True}  # noqa: E731
    provider.plan(opponent=[objection], moderator=[ruling])
    result = fill()
    asked = [[name for name in result.fields if f"- {name}" in e.text] for e in provider.seen]
    assert asked == [list(result.fields)] * 5 + [["total"]] * 3
    assert "Which company" not in provider.seen[-1].text
    assert [each.fields["total"].confidence for each in result.rounds] == [0.5, 0.95]
    assert values(result)[0] == "Harbour Books"


def test_graphs_that_differ_on_no_field_cost_no_round(fill, provider):
    aside = lambda seen: filling()(seen) | sets("receipt", "paper", "thin")  # noqa: E731
    provider.plan(opponent=[aside], moderator=[lambda seen: filling()(seen) | {"keep_1": True}])
    result = fill()
    assert (len(result.rounds), result.stop_reason) == (1, "same_answer")


@pytest.mark.parametrize(
    ("answers", "name", "doubt"),
    [
        ({"seller": "Moonlight Garage"}, "seller", "did not find this."),
        ({"seller": "Harbour Boots"}, "seller", "but found 'Harbour Books'"),
        ({"total": "about seven or so"}, "total", "not one number"),
    ],
)
def test_what_all_agree_on_without_ground_is_doubtful(fill, provider, answers, name, doubt):
    provider.default = filling(ANSWERS | answers)
    result = fill(rounds=1)
    assert (result.fields[name].confidence, doubt in result.fields[name].doubt) == (0.5, True)


@pytest.mark.parametrize(("second", "confidence"), [("yes", 0.9), ("no", 0.5)])
def test_only_the_second_reading_vouches_for_a_yes(fill, provider, second, confidence):
    provider.default = filling(ANSWERS | {"signed": "yes"}, reader={"signed": second})
    signed = fill().fields["signed"]
    assert (signed.value, signed.confidence, signed.check) == (True, confidence, "unchecked")


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"bdog"}))
def test_every_method_fills_a_form(fill, provider, picture, method):
    def model(seen):
        has_answer = "answer" in seen.schema["properties"] or seen.role == "blueprint"
        return (filling() if has_answer else agreeable)(seen)

    provider.default = model
    result = fill(method=method, image=picture, tools="none")
    assert values(result) == ["Harbour Books", date(2018, 3, 5), 7, None, "cash"], result.error
    assert result.fields["total"].confidence == {"vote": 0.75, "adaptive": 0.9}.get(method, 0.6)


def test_a_choice_that_was_not_offered_is_asked_for_again(fill, provider):
    provider.plan(moderator=[filling(ANSWERS | {"paid_by": "cheque"})])
    assert fill().fields["paid_by"].value == "cash"
    assert "paid_by was not one of cash, card" in provider.seen[-1].text


def test_any_name_can_be_a_fields(provider, picture):
    provider.default = filling({"field_1": "red", "field_2": "NOT SHOWN"})
    result = ask(image=picture, form={"Farbe (außen)": "Colour?", "n°": "Number?"}, method="direct")
    assert result.answer == "Farbe (außen): red; n°: not shown"


@pytest.fixture
def waiting(fill, provider):
    provider.default = filling(ANSWERS | {"seller": "Moonlight Garage", "total": "99"})
    return fill(review=["unsure"], id="a")


def test_a_person_sees_and_decides_only_the_doubtful_fields(waiting, provider, bdog):
    assert (waiting.fields, waiting.review["fields_to_review"]) == (
        waiting.standing.fields,
        ["seller", "total"],
    )
    shown = bdog("resume", "a").out
    assert ("total: 99" in shown, "date: 2018" in shown) == (True, False)
    result = resume("a", Decision(fields={"total": 7.5}, reviewer="checker"))
    seller, day, total, *_ = result.fields.values()
    assert (seller.reviewer, seller.confidence, day.reviewer) == ("checker", 0.5, None)
    assert (total.value, total.confidence, total.grounds, total.is_corrected) == (
        7.5,
        None,
        [],
        True,
    )
    assert (result.reviews[0].proposed["total"].value, provider.count) == (99, 5)


def test_the_terminal_and_an_inbox_can_mark_a_field_not_shown(waiting, fill, bdog):
    assert "seller: not shown  (corrected" in bdog("resume", "a", "--field", "seller=not shown").out
    other = fill(review=["unsure"])
    (action,) = other.review["action_requests"]
    action["args"]["fields"]["seller"] = None
    fields = resume(other.id, {"decisions": [{"type": "edit", "edited_action": action}]}).fields
    assert (fields["seller"].status, fields["total"].is_corrected) == ("not_shown", False)


def test_a_bad_decision_leaves_it_waiting(waiting):
    for decision, cause in (
        (Decision(fields={"total": "lots"}), "total cannot be 'lots'"),
        (Decision(fields={"total": " "}), "total is empty"),
        (Decision(fields={"tota": "1"}), "no field 'tota'"),
        (Decision(answer="7"), "decided by field"),
    ):
        assert cause in resume("a", decision).review["error"]


def test_another_round_leaves_a_persons_field_alone(waiting, provider):
    provider.default = filling()
    result = resume("a", Decision(action="another_round", fields={"total": "8"}))
    assert "- total" not in provider.seen[-1].text
    fields = result.standing.fields
    assert (fields["total"].value, fields["seller"].value) == (8, "Harbour Books")


def test_an_agent_can_fill_a_form(fill):
    messages = [HumanMessage([{"type": "image_url", "image_url": {"url": data_url(RECEIPT)}}])]
    fixed, free = as_tool(form=FORM), as_tool()
    assert not fixed.tool_call_schema.model_fields
    replies = (
        fixed.invoke({"messages": messages}),
        free.invoke({"messages": messages, "form": FORM}),
    )
    assert ["total: 7.00" in each for each in replies] == [True, True]


def test_a_bad_form_costs_no_call(fill, provider, bdog, tmp_path, picture):
    (tmp_path / "form.yaml").write_text("a: Why?\nb: {question: When?, type: day}")
    ran = bdog("ask", "--form", tmp_path / "form.yaml", "--image", picture)
    assert (ran.code, "form.yaml: Line 2" in " ".join(ran.err.split())) == (2, True)
    with pytest.raises(BdogError, match="not both"):
        fill(question="Why?")
    assert provider.count == 0


@pytest.mark.parametrize(
    ("field", "printed", "said", "confidence"),
    [
        ({}, "Plate AB 123", "AB 123", 0.75),
        ({}, "Plate XY 123", "AB 123", 0.5),
        ({}, "Room 007", "7", 0.6),
        ({}, "Room 0042", "42", 0.5),
        ({"type": "date"}, "05/03/2018", "2018-03-05", 0.5),
        ({"type": "date", "day_first": False}, "05/03/2018", "2018-03-05", 0.5),
        ({"type": "date", "day_first": True}, "05/03/2018", "2018-03-05", 0.75),
        ({"type": "number"}, "Due (40.00)", "40.00", 0.5),
    ],
)
def test_a_value_is_free_of_objection_only_if_the_page_text_reads_as_it(
    provider, field, printed, said, confidence
):
    provider.default = filling({"it": said})
    form = {"it": {"question": "What?", **field}}
    result = ask(image=pdf_of(text(printed)), form=form, method="direct", tools=["read"])
    assert result.fields["it"].confidence == confidence


def test_a_refused_correction_says_that_the_others_were_not_taken(fill):
    waiting = fill(review=["verdict"])
    refused = resume(waiting.id, Decision(fields={"total": "4x!", "seller": "Quay Books"}))
    assert "total cannot be '4x!'" in refused.review["error"]
    assert "give the other corrections again" in refused.review["error"]
