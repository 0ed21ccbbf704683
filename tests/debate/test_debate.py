import threading

import pytest

from bdog_graph import BdogError, Blueprint
from bdog_graph.blueprint.graph import lines
from tests.fakes.provider import GRAPH, NO_EDITS, prunes, sets

ROUND = ["proponent", "opponent", "moderator"]


def colour(graph):
    return lines(graph)["wagon", "colour"].split(" = ")[1]


def test_matching_graphs_end_the_debate(debate, provider):
    provider.plan(proponent=[sets("wagon", "colour", "blue", "blue paint")])
    result = debate()
    assert provider.roles() == ["blueprint", *ROUND]
    assert (result.status, result.stop_reason, result.confidence) == ("done", "agreement", 0.6)
    assert (result.assurance, result.objections) == ("unsupported", [])
    assert (colour(result.blueprint), colour(result.conclusion)) == ("red", "blue")
    assert result.conclusion.entities[1].model_dump()["evidence"] == [
        {"text": "blue paint", "author": "proponent 1", "round": 1, "attribute": "colour"}
    ]


def test_the_negative_graph_carries_over_whatever_the_moderator_kept(debate, provider):
    ruling = {"keep_1": True, "keep_2": False, "answer": "A"}
    provider.plan(opponent=[sets("wagon", "colour", "green", "green sides")], moderator=[ruling])
    result = debate()
    first, second = result.rounds
    assert [colour(g) for g in (first.conclusion, second.affirmative)] == ["red", "green"]
    assert [(r.item, r.kept) for r in first.rulings] == [
        ("wagon: colour = red", True),
        ("wagon: colour = green", False),
    ]
    assert (first.answer, result.answer, result.stop_reason) == ("A", "B", "agreement")
    assert "against: green sides" in provider.prompts("moderator")[0]
    assert ["The opponent made" in prompt for prompt in provider.prompts("proponent")] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("options", "rounds"), [({}, 3), ({"rounds": 1}, 1)])
def test_the_cap_ends_a_deadlock(debate, provider, options, rounds):
    provider.plan(opponent=[sets("wagon", "colour", str(n)) for n in range(9)])
    result = debate(**options)
    assert provider.roles() == ["blueprint", *ROUND * rounds]
    assert result.stop_reason == "round_cap"


def test_tolerance_lets_near_graphs_match(debate, provider):
    provider.plan(opponent=[sets("wagon", "colour", "blue")])
    assert len(debate(tolerance=1).rounds) == 1


def test_only_rejected_edits_are_no_agreement_and_are_shown_to_their_author(debate, provider):
    provider.plan(opponent=[prunes("horse")])
    assert [finished.agreed for finished in debate().rounds] == [False, True]
    assert "prune horse (it is not in the graph)" in provider.prompts("opponent")[1]
    assert "horse" not in provider.prompts("proponent")[1]


def test_a_rejected_objection_is_not_outweighed_by_a_restated_fact(debate, provider):
    provider.plan(
        opponent=[prunes("horse") | {"attributes": sets("wagon", "colour", "red")["attributes"]}]
    )
    assert not debate().rounds[0].agreed


def test_an_object_can_be_replaced_in_a_full_graph(debate, provider):
    objects = [{"name": "sled", "action": "add"}, {"name": "wagon", "action": "prune"}]
    provider.plan(proponent=[{"objects": objects}])
    assert list(lines(debate(max_entities=2).conclusion).values()) == ["girl", "sled"]


def test_a_blueprint_is_salvaged_item_by_item(debate, provider):
    provider.holds_schemas = False
    objects = ["girl", "Girl", 7, None, "wagon", "tree"]
    relations = [{"subject": "girl"}, {"subject": "girl", "predicate": "by", "object": "lake"}]
    provider.plan(blueprint=[GRAPH | {"objects": objects, "relations": relations}])
    result = debate(max_entities=2)
    assert list(lines(result.blueprint).values()) == ["girl", "wagon", "wagon: colour = red"]
    assert len(result.blueprint_rejected) == 5


def test_several_debaters_work_at_once_and_merge_by_majority(debate, provider):
    together = threading.Barrier(3, timeout=30)
    replies = [sets("wagon", "colour", "blue"), sets("wagon", "colour", "Blue"), prunes("girl")]
    provider.plan(proponent=[lambda _, r=r: (together.wait(), r)[1] for r in replies])
    (only,) = debate(debaters=3).rounds
    assert (colour(only.affirmative).lower(), len(only.affirmative.entities)) == ("blue", 2)
    assert [t.author for t in only.turns] == [f"{r} {n}" for r in ROUND[:2] for n in (1, 2, 3)]
    for persona in ("diligent explainer", "creative problem-solver", "attentive analyst"):
        assert sum(persona in prompt for prompt in provider.prompts("proponent")) == 1


def test_one_outvoted_opponent_still_prevents_agreement(debate, provider):
    provider.plan(opponent=[prunes("girl")])
    first = debate(debaters=3).rounds[0]
    assert first.negative.matches(first.affirmative)
    assert not first.agreed


def test_a_tied_item_goes_to_the_moderator(debate, provider):
    drop = {"keep_1": False, "keep_2": False, "answer": "B"}
    provider.plan(proponent=[prunes("girl"), NO_EDITS], moderator=[drop])
    result = debate(debaters=2)
    assert len(result.rounds[0].affirmative.entities) == 2
    assert [entity.name for entity in result.conclusion.entities] == ["wagon"]


@pytest.mark.parametrize("reply", [{"answer": "E"}, {"answer": "A or B"}, {"answer": None}, "Hmm."])
def test_no_answer_is_ever_guessed(debate, provider, reply):
    provider.holds_schemas = False
    provider.plan(moderator=[reply] * 2)
    result = debate(attempts=2)
    assert (result.status, result.error.kind, result.answer) == ("failed", "unreadable", None)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_free_text_with_any_number_of_images(debate, provider, picture, count):
    result = debate(image=[picture] * count, choices=None)
    assert (result.answer, result.answer_text) == ("a wagon", "a wagon")
    assert {len(seen.images) for seen in provider.seen} == {count}


def test_every_prompt_opens_alike_and_text_stays_text(debate, provider):
    debate(context="{{ 7 * 7 }} {braces}")
    opening = "Context: {{ 7 * 7 }} {braces}\nQuestion: Which force moves it?\nChoices:\nA. push"
    assert all(seen.text.startswith(opening) for seen in provider.seen)


def test_options_can_be_hidden_from_all_but_the_moderator(debate, provider):
    debate(hide_options=True)
    assert [seen.role for seen in provider.seen if "pull" in seen.text] == ["moderator"]


def test_a_ready_made_blueprint_saves_the_first_call_and_keeps_to_the_size(debate, provider):
    result = debate(blueprint=Blueprint.from_text('{"objects": ["a", "b", "c"]}'), max_entities=2)
    assert provider.roles() == ROUND
    assert [item.item for item in result.blueprint_rejected] == ["add c"]


def test_a_users_folder_replaces_prompts(debate, provider, tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(BdogError, match="replaces no prompt"):
        debate(prompts=str(tmp_path / "mine"))
    (tmp_path / "mine/answer.txt").write_text("Think like a physicist.")
    assert debate(prompts=str(tmp_path / "mine")).prompts_hash != debate().prompts_hash
    assert ["physicist" in prompt for prompt in provider.prompts("moderator")] == [True, False]
