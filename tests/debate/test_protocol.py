"""What a capable model can say in a turn, and what it is told in the next."""

import pytest

from bdog_graph.blueprint.graph import lines
from tests.fakes.provider import NO_EDITS, agreeable, prunes, sets


def adds(name):
    return NO_EDITS | {"objects": [{"name": name, "evidence": "I count them", "action": "add"}]}


def ruling(*keeps, answer="B", grounds=()):
    return {f"keep_{n}": keep for n, keep in enumerate(keeps, 1)} | {
        "answer": answer,
        "grounds": list(grounds),
    }


def test_a_rule_needs_no_object_and_can_be_a_ground(debate, provider):
    provider.holds_schemas = False
    note = {"name": "rule", "statement": "a handle is pulled", "evidence": "known", "action": "add"}
    provider.plan(
        proponent=[NO_EDITS | {"notes": [note]}], moderator=[ruling(grounds=[4, 99, "x"])]
    )
    result = debate()
    assert (
        '"notes": [{"name": "rule", "statement": "a handle is pulled"}]'
        in provider.prompts("opponent")[0]
    )
    assert "4. reasoning: rule = a handle is pulled" in provider.prompts("moderator")[0]
    assert [(g.fact, g.check) for g in result.grounds] == [
        ("reasoning: rule = a handle is pulled", "unchecked")
    ]


def test_only_the_note_itself_is_ruled_on(debate, provider):
    note = {"name": "rule", "statement": "a handle is pulled", "evidence": "known", "action": "add"}
    provider.plan(opponent=[NO_EDITS | {"notes": [note]}], moderator=[ruling(True, grounds=[1])])
    (finished, _) = debate().rounds
    assert [ground.fact for ground in finished.grounds] == ["reasoning: rule = a handle is pulled"]
    assert [each.item for each in finished.rulings if each.kept][-1].startswith("reasoning: rule")
    assert "2. " not in provider.prompts("moderator")[0].partition("agreed items")[0]


def test_an_object_that_is_pruned_and_added_again_keeps_its_facts(debate, provider):
    both = NO_EDITS | {"objects": prunes("wagon")["objects"] + adds("wagon")["objects"]}
    provider.plan(proponent=[both])
    assert ("wagon", "colour") in lines(debate().conclusion)


def test_a_dropped_item_stays_out_of_the_conclusion_until_there_is_new_evidence(debate, provider):
    green = sets("wagon", "colour", "green", "green sides")
    provider.plan(opponent=[green], moderator=[ruling(True, False)])
    result = debate()
    assert lines(result.conclusion)["wagon", "colour"] == "wagon: colour = red"
    assert [each.fact for each in result.conclusion.overruled] == ["wagon: colour = green"]
    assert result.rounds[1].rulings == []
    assert "dropped these" in provider.prompts("proponent")[1]

    anew = sets("wagon", "colour", "green", "the red is a reflection")
    provider.plan(opponent=[green, anew], moderator=[ruling(True, False), ruling(True)])
    assert lines(debate().conclusion)["wagon", "colour"] == "wagon: colour = green"
    assert "green (you dropped this before); for: the red is a" in provider.prompts("moderator")[-1]


def test_duplicates_that_two_debaters_prune_in_turn_do_not_last_until_the_cap(debate, provider):
    names = ["banana count", "number of bananas"]

    def prunes_the_others(seen):
        other = names["explainer" in seen.text]
        return prunes(other) if all(f'"{name}"' in seen.text for name in names) else NO_EDITS

    provider.plan(
        proponent=[adds(name) for name in names],
        opponent=[prunes_the_others] * 20,
        moderator=[lambda seen: agreeable(seen) | {"keep_2": False}],
    )
    result = debate(debaters=2, rounds=5)
    assert (len(result.rounds), result.stop_reason) == (2, "agreement")
    assert len(result.conclusion.entities) == 3
    # The merge undid both prunes, so the proponents are not told of them.
    told = provider.prompts("proponent")[-1].partition("Your changes")[0]
    assert "prune" not in told


def test_an_opponent_sees_what_became_of_its_objection(debate, provider):
    provider.plan(
        opponent=[sets("wagon", "colour", "green", "green sides")],
        proponent=[NO_EDITS, sets("wagon", "colour", "red")],
    )
    debate()
    assert "colour = green: green sides (it was undone)" in provider.prompts("opponent")[1]


def test_what_nobody_opposed_is_not_put_as_a_dispute(debate, provider):
    provider.plan(proponent=[adds("hill"), NO_EDITS], opponent=[adds("road"), adds("road")])
    (only,) = debate(debaters=2, rounds=1).rounds
    assert [each.item for each in only.rulings] == ["road"]
    assert (
        "road (added by the opponents; nobody has opposed it)" in provider.prompts("moderator")[0]
    )


@pytest.mark.parametrize(
    ("stop", "opponents_answer", "ground", "ended"),
    [
        ("answers", "Pull", 3, (1, "same_answer")),
        ("answers", "push", 3, (2, "agreement")),
        ("answers", "pull", 2, (2, "agreement")),
        ("graphs", "pull", 3, (2, "agreement")),
    ],
)
def test_one_answer_on_undisputed_grounds_can_end_it(
    debate, provider, stop, opponents_answer, ground, ended
):
    provider.plan(
        proponent=[NO_EDITS | {"answer": "pull"}],
        opponent=[sets("wagon", "colour", "green") | {"answer": opponents_answer}],
        moderator=[ruling(False, True, grounds=[ground])],
    )
    result = debate(stop=stop)
    assert (len(result.rounds), result.stop_reason) == ended
    assert result.rounds[0].turns[0].answer == "B"
