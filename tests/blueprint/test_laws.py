"""What holds for any graph and any edits."""

from hypothesis import given
from hypothesis import strategies as st

from bdog_graph import Blueprint, Edit
from bdog_graph.blueprint.edits import apply_edits, diff
from bdog_graph.blueprint.graph import by_majority, conclude, differing, disputed, facts

names = st.sampled_from(["cat", "Cat ", "dog", "mat", "red  box", "猫"])
words = st.sampled_from(["on", "ON", "near", "size"])
ops = st.sampled_from(["add", "add", "add", "update", "prune"])
reasons = st.sampled_from(["", "seen", "also seen"])
edits = st.lists(
    st.builds(Edit, op=ops, entity=names, value=names, reason=reasons)
    | st.builds(Edit, op=ops, entity=names, attribute=words, value=words, reason=reasons)
    | st.builds(
        Edit, op=ops, entity=names, relation=words, target=names, value=words, reason=reasons
    ),
    max_size=14,
)


def edited(graph, changes, **options):
    return apply_edits(graph, changes, author="someone", round=1, **options)


@st.composite
def graphs(draw):
    entities = [Edit(op="add", entity=name) for name in draw(st.lists(names, max_size=6))]
    return edited(Blueprint(), entities + draw(edits)).graph


@given(graphs(), edits)
def test_every_edit_is_applied_or_rejected_and_the_size_holds(graph, changes):
    limit = max(len(graph.entities), 2)
    outcome = edited(graph, changes, max_entities=limit)
    assert len(outcome.edits) + len(outcome.rejected) == len(changes)
    assert len(outcome.graph.entities) <= limit


@given(graphs(), edits)
def test_what_is_not_touched_survives_word_for_word(graph, changes):
    named = {part for edit in changes for part in (edit.key[0], edit.key[-1])}
    after = edited(graph, changes).graph
    for entity in graph.entities:
        assert entity in after.entities or " ".join(entity.name.lower().split()) in named


@given(graphs(), edits)
def test_replaying_the_record_gives_the_same_graph(graph, changes):
    outcome = edited(graph, changes)
    assert edited(graph, outcome.edits).graph == outcome.graph


@given(graphs(), edits, edits)
def test_nobody_undoes_a_reviewer(graph, reviewed, debated):
    review = edited(graph, reviewed)
    after = facts(edited(review.graph, debated, locked=review.touched).graph)
    assert all(after.get(key) == facts(review.graph).get(key) for key in review.touched)


@given(graphs(), graphs(), graphs())
def test_distance_is_a_metric(a, b, c):
    assert a.distance(a) == 0
    assert a.distance(b) == b.distance(a)
    assert a.distance(c) <= a.distance(b) + b.distance(c)


@given(graphs())
def test_a_match_ignores_case_spacing_order_and_evidence(graph):
    entities = [
        {"name": f" {e.name.upper()} ", "attributes": [a.model_dump() for a in e.attributes][::-1]}
        for e in reversed(graph.entities)
    ]
    assert Blueprint(entities=entities, relations=graph.relations[::-1]).matches(graph)


@given(graphs(), graphs())
def test_a_diff_turns_one_graph_into_the_other(a, b):
    outcome = edited(a, diff(a, b))
    assert outcome.graph.matches(b)
    assert not outcome.rejected
    assert len(outcome.edits) == a.distance(b)


@given(graphs(), graphs())
def test_every_fact_is_agreed_or_disputed(a, b):
    common = facts(conclude(a, b, [], [], len(a.entities))).items()
    claimed = {(claim.key, facts(claim.graph)[claim.key]) for claim in disputed(a, b)}
    assert common == facts(a).items() & facts(b).items()
    assert claimed == facts(a).items() ^ facts(b).items()


@given(graphs(), graphs())
def test_keeping_one_sides_claims_gives_its_graph(a, b):
    assert conclude(a, b, [claim for claim in disputed(a, b) if claim.graph is b]).matches(b)


@given(graphs(), graphs(), graphs())
def test_a_majority_carries_the_merge(base, a, b):
    merged = by_majority(base, [b, a, a])
    assert merged.graph.matches(a)
    assert not merged.tied


@given(graphs(), graphs(), graphs())
def test_a_tie_keeps_the_item_and_marks_it(base, a, b):
    merged = by_majority(base, [a, b])
    assert facts(merged.graph).keys() == facts(a).keys() | facts(b).keys()
    # What only one of them added, the other has not opposed.
    opposed = facts(base).keys() | (facts(a).keys() & facts(b).keys())
    assert set(merged.tied) == set(differing(a, b)) & opposed


@given(graphs())
def test_json_and_networkx_lose_nothing(graph):
    assert Blueprint.from_text(graph.model_dump_json()) == graph
    network = graph.to_networkx()
    assert (len(network.nodes), len(network.edges)) == (len(graph.entities), len(graph.relations))
