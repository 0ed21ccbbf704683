"""Reasons reach the other side and the moderator, and the Result keeps each dispute."""

import pytest

from bdog_graph import ask
from tests.fakes.believer import believing, printed
from tests.fakes.provider import NO_EDITS, prunes, sets

COLOUR = printed("roof", "colour", "red", source="seen")


def held(dispute):
    return [(each.side, each.holds, each.reason) for each in dispute.positions]


def test_a_dispute_has_each_sides_position_and_reason_and_who_prevailed(debate, provider):
    provider.plan(
        proponent=[sets("wagon", "colour", "red", "its sides are red")],
        opponent=[
            sets("wagon", "colour", "green", "that is the light")
            | {"objects": prunes("girl")["objects"]}
        ],
        moderator=[{"rulings": [True, False, True, True]}],
    )
    by_item = {each.item: each for each in debate(rounds=1).disputes}
    assert held(by_item["wagon: colour"]) == [
        ("proponents", "wagon: colour = red", "its sides are red"),
        ("opponents", "wagon: colour = green", "that is the light"),
    ]
    assert held(by_item["girl -> holds -> wagon"])[1] == ("opponents", None, "it is not there")
    assert [each.prevailed for each in by_item.values()] == [
        "proponents",
        "opponents",
        "proponents",
    ]


@pytest.mark.parametrize("tools", ["none", "zoom"])
def test_another_answer_with_no_edit_is_told_to_the_moderator_and_is_no_agreement(
    debate, provider, bdog, tools
):
    provider.plan(opponent=[NO_EDITS | {"answer": "A", "explanation": "She leans on it."}])
    result = debate(tools=tools)
    (dispute,) = result.disputes
    assert held(dispute) == [("proponents", "pull", ""), ("opponents", "push", "She leans on it.")]
    assert (result.stop_reason, dispute.prevailed) == ("answers_differ", "proponents")
    assert '{"answer": "push", "reason": "She leans on it."}' in provider.prompts("moderator")[0]
    assert "She leans on it." in bdog("show", result.id).out


def test_the_papers_moderator_hears_no_prose_while_the_sides_agree(debate, provider):
    provider.plan(proponent=[NO_EDITS | {"explanation": "She holds the handle."}])
    result = debate()
    assert (result.rounds[0].turns[0].text, result.disputes) == ("She holds the handle.", [])
    assert not any("handle" in seen.text for seen in provider.seen)


def test_a_dissenting_readings_reason_becomes_evidence_on_the_item(provider, picture):
    dissent = {"answer": "brown", "explanation": "The tiles are in shadow."}
    provider.default = believing("red", COLOUR, reader=dissent)
    result = ask("What colour is the roof?", picture, tools="zoom")
    told = [
        "in shadow" in provider.prompts(role)[0] for role in ("proponent", "opponent", "moderator")
    ]
    assert told == [False, True, True]
    (note,) = (each for each in result.grounds[0].evidence if each.author == "second reading")
    assert note.text == "Against this: The tiles are in shadow."
    assert held(result.disputes[0])[1] == ("second reading", "brown", "The tiles are in shadow.")


def test_the_opponent_names_its_rival_and_every_reply_begins_with_its_reasoning(provider, picture):
    rival = {"rival": "orange", "ruled_out_by": "It is darker than the door."}
    provider.default = believing("red", COLOUR, opponent=rival)
    result = ask("What colour is the roof?", picture, tools="zoom")
    assert [turn.rival and turn.rival.answer for turn in result.rounds[0].turns] == [None, "orange"]
    assert "darker than the door" in provider.prompts("moderator")[0]
    assert {next(iter(seen.schema["properties"])) for seen in provider.seen} == {"explanation"}
    assert ["`box`" in seen.text for seen in provider.seen] == [True, True, True, True, False]
