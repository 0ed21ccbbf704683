"""A user's function in a role's seat."""

import json
from decimal import Decimal

import pytest

from bdog_graph import BdogError, Edit, Judgement, Settings, ask, ask_batch, build_graph, resume
from bdog_graph.policy import policy
from tests.documents import pdf_of, text
from tests.fakes.provider import NO_EDITS, agreeable, error
from tests.support import ROOT, write_pictures

BLUE = Edit(op="update", entity="wagon", attribute="colour", value="blue", reason="I looked.")


def paints(seat):
    return [BLUE]


async def asks_first(seat):
    return [BLUE.model_copy(update={"value": await seat.ask("Which colour?")})]


def waits_for_its_reply(seat):
    return [BLUE.model_copy(update={"value": seat.ask("Which colour?")})]


@pytest.mark.parametrize("role", ["proponent", "opponent"])
def test_its_edits_are_a_turn_and_no_model_is_called_for_it(debate, provider, role):
    seats = []
    result = debate(**{role: lambda seat: seats.append(seat) or [BLUE]}, rounds=1)
    (turn,) = (each for each in result.rounds[0].turns if each.role == role)
    assert (turn.edits[0].previous, turn.edits[0].value, role in provider.roles()) == (
        "red",
        "blue",
        False,
    )
    assert (seats[0].question, seats[0].choices) == ("Which force moves it?", ["push", "pull"])
    assert (seats[0].images[0].size, len(seats[0].graph.entities)) == ((64, 48), 2)


@pytest.mark.parametrize("function", [asks_first, waits_for_its_reply])
def test_what_it_asks_is_counted_and_shows_the_pictures_but_no_graph(debate, provider, function):
    provider.plan(answerer=[error(500, "down"), "green"])
    result = debate(opponent=function, opponent_models=["openai:other"], rounds=1)
    asked = provider.seen[-2]
    assert (asked.text, len(asked.images), asked.model) == ("Which colour?", 1, "other")
    assert result.rounds[0].turns[1].edits[0].value == "green"
    assert [call.name for call in result.calls][2] == "opponent 1, round 1"


def test_a_moderator_rules_and_answers(debate, provider):
    def moderator(seat):
        return Judgement("push", [each for each in seat.claims if "blue" in each], "I say so.")

    result = debate(opponent=paints, moderator=moderator, rounds=1)
    assert (result.answer, result.reasoning, provider.count) == ("A", "I say so.", 2)
    assert [(each.item[-4:], each.kept) for each in result.rounds[0].rulings] == [
        (" red", False),
        ("blue", True),
    ]


@pytest.mark.parametrize("size", [1.234, Decimal("1.234")])
def test_a_moderator_fills_a_form(provider, picture, size):
    form = {"größe": {"question": "How large?", "type": "number"}, "name": "Whose?"}
    answers = {"größe": size, "name": None}
    result = ask(image=picture, form=form, moderator=lambda seat: Judgement(answers))
    assert [each.value for each in result.fields.values()] == [1.234, None]


@pytest.mark.parametrize(
    ("role", "function", "cause"),
    [
        ("opponent", lambda seat: 1 / 0, "ZeroDivisionError"),
        ("opponent", lambda seat: None, "must return a list of Edit"),
        ("proponent", lambda seat: [{"op": "add"}], "entity: Field required"),
        ("moderator", lambda seat: "B", "must return a Judgement"),
        ("moderator", lambda seat: Judgement("B", None), "only some of the seat's"),
        ("moderator", lambda seat: Judgement("Z"), "was not one of A, B"),
        ("moderator", lambda seat: Judgement("B", ["no such claim"]), "only some of the seat's"),
    ],
)
def test_its_failure_is_named_and_costs_no_call_again(debate, provider, role, function, cause):
    failed = debate(**{role: function})
    assert (failed.status, failed.error.kind, cause in failed.error.message) == (
        "failed",
        "method",
        True,
    )
    assert f"from Python, with {role}=" in resume(failed.id).error.message
    mended = (lambda seat: Judgement("B")) if role == "moderator" else (lambda seat: [])
    assert (resume(failed.id, **{role: mended}).answer, provider.count) == ("B", 3)


def test_it_goes_into_a_batch_and_a_subgraph(provider, tmp_path):
    folder, out = write_pictures(tmp_path / "pictures", 2), tmp_path / "out.csv"
    for _ in range(2):
        rows = ask_batch(folder, "What?", out=out, opponent=paints, rounds=1)
    assert (["blue" in row["conclusion"] for row in rows], provider.count) == ([False] * 2, 8)
    result = build_graph(Settings(opponent=paints)).invoke({"question": "What?"})["result"]
    assert (result["settings"]["opponent"], "opponent" in provider.roles()) == (
        "function:paints",
        False,
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"opponent": "paints"}, "give FILE.py:FUNCTION"),
        ({"opponent": "missing.py:paints"}, "There is no file"),
        ({"opponent": paints, "method": "direct"}, "no seat"),
        ({"opponent": paints, "method": "graph-only"}, "no seat"),
    ],
)
def test_a_bad_one_is_refused_before_any_call(debate, provider, settings, cause):
    with pytest.raises(BdogError, match=cause):
        debate(**settings)
    assert provider.count == 0


def test_only_a_servers_operator_names_one(provider):
    policy.cache_clear()
    with pytest.raises(BdogError, match="only its operator sets opponent"):
        policy().settings_for(Settings(opponent=f"{ROOT}/examples/check_digits.py:opponent"))
    policy.cache_clear()


@pytest.mark.parametrize(
    ("again", "answer", "confidence"), [("right", "right", 0.5), ("?", "wrong", 0.5)]
)
def test_the_example_catches_a_wrong_check_digit(
    bdog, provider, tmp_path, again, answer, confidence
):
    ibans = {"right": "DE89 3704 0044 0532 0130 00", "wrong": "DE89 3704 0044 0532 0180 00"}
    (bill := tmp_path / "bill.pdf").write_bytes(pdf_of(text(ibans["right"])))
    fact = {"object": "bill", "attribute": "IBAN", "value": ibans["wrong"], "source": "printed"}
    provider.plan(
        blueprint=[NO_EDITS | {"objects": ["bill"], "attributes": [fact]}],
        proponent=[NO_EDITS | {"answer": ibans["wrong"]}],
        answerer=[ibans.get(again, again)],
        moderator=[
            lambda seen: agreeable(seen) | {"keep_1": answer == "wrong", "answer": ibans[answer]}
        ],
    )
    own = f"opponent={ROOT}/examples/check_digits.py:opponent"
    ran = bdog("ask", "What is the IBAN?", "--image", bill, "--set", own, "--rounds", 1, "--json")
    result = json.loads(ran.out)
    (edit,) = result["rounds"][0]["turns"][1]["edits"]
    assert (result["answer"], result["confidence"]) == (ibans[answer], confidence)
    assert (edit["op"], edit.get("check")) == (
        ("update", "confirmed") if again == "right" else ("prune", None)
    )


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_an_objection_stands_after_the_fact_has_left_the_graph(provider, tmp_path, method):
    iban = "DE89 3704 0044 0532 0130 01"  # printed, and read rightly, but with a bad check digit
    (bill := tmp_path / "bill.pdf").write_bytes(pdf_of(text(iban)))
    fact = {"object": "bill", "attribute": "IBAN", "value": iban, "source": "printed"}
    provider.plan(blueprint=[NO_EDITS | {"objects": ["bill"], "attributes": [fact]}])
    provider.default = lambda seen: NO_EDITS | agreeable(seen) | {"keep_1": True, "answer": iban}

    def prunes(seat):
        held = any(entity.attributes for entity in seat.graph.entities)
        return [Edit(op="prune", entity="bill", attribute="IBAN", value=iban)] * held

    result = ask("What is the IBAN?", bill, opponent=prunes, method=method, review=["unsure"])
    assert (result.status, result.review["confidence"]) == ("waiting", 0.5)


def test_a_debate_that_began_with_a_model_keeps_it(debate, provider):
    provider.plan(moderator=[error(400, "Not now.")])
    with pytest.raises(BdogError, match="began with a model as its moderator"):
        resume(debate().id, moderator=lambda seat: Judgement("A"))
