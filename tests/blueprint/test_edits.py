import pytest
from pydantic import ValidationError

from bdog_graph import Blueprint, Edit
from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import lines
from bdog_graph.blueprint.notation import parse_edit

GRAPH = Blueprint(
    entities=[
        {"name": "cat", "attributes": [{"name": "colour", "value": "black"}]},
        {"name": "mat"},
    ],
    relations=[{"source": "cat", "label": "on", "target": "mat"}],
)


def apply(*edits, **options):
    return apply_edits(GRAPH, [Edit(**edit) for edit in edits], author="me", round=2, **options)


def test_adding_an_attribute_that_exists_is_recorded_as_an_update():
    outcome = apply(
        {"op": "add", "entity": "CAT", "attribute": "colour", "value": "grey", "reason": "pale fur"}
    )
    assert (outcome.edits[0].op, outcome.edits[0].previous) == ("update", "black")
    cat = outcome.graph.entities[0].model_dump()
    assert cat == {
        "name": "cat",
        "attributes": [{"name": "colour", "value": "grey"}],
        "evidence": [{"text": "pale fur", "author": "me", "round": 2, "attribute": "colour"}],
    }


def test_restating_changes_nothing_but_adds_evidence_once():
    edit = {"op": "add", "entity": "cat", "relation": "On", "target": "mat", "reason": "paws on it"}
    outcome = apply(edit, edit)
    assert [edit.changed for edit in outcome.edits] == [False, False]
    assert [note.text for note in outcome.graph.relations[0].evidence] == ["paws on it"]


def test_pruning_an_entity_takes_its_branch():
    assert list(lines(apply({"op": "prune", "entity": "cat"}).graph).values()) == ["mat"]


def test_renaming_an_entity_carries_its_branch():
    graph = apply({"op": "update", "entity": "cat", "value": "dog"}).graph
    assert set(lines(graph).values()) == {"dog", "mat", "dog: colour = black", "dog -> on -> mat"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"op": "add", "entity": "hat"}, "already has 2 entities"),
        ({"op": "add", "entity": "cat", "relation": "in", "target": "hat"}, "no entity 'hat'"),
        ({"op": "add", "entity": "cat", "relation": "is", "target": "cat"}, "two different"),
        ({"op": "prune", "entity": "cat", "attribute": "size"}, "not in the graph"),
        ({"op": "update", "entity": "cat", "value": "mat"}, "already has 'mat'"),
    ],
)
def test_a_bad_edit_is_rejected_and_the_next_applies(edit, cause):
    outcome = apply(edit, {"op": "prune", "entity": "cat", "attribute": "colour"}, max_entities=2)
    assert cause in outcome.rejected[0].cause
    assert outcome.graph.distance(GRAPH) == 1


@pytest.mark.parametrize(
    "graph",
    [
        {"entities": [{"name": "cat"}, {"name": " Cat"}]},
        {
            "entities": [{"name": "cat"}],
            "relations": [{"source": "cat", "label": "on", "target": "x"}],
        },
    ],
)
def test_a_graph_with_duplicates_or_dangling_relations_cannot_be_made(graph):
    with pytest.raises(ValidationError, match=r"twice|not an entity"):
        Blueprint(**graph)


def test_a_typed_value_may_hold_an_arrow():
    edit = parse_edit("+ route: path = A -> B -> C")
    assert (edit.entity, edit.attribute, edit.value) == ("route", "path", "A -> B -> C")
