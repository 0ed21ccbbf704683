import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdog_graph import BdogError, Blueprint
from bdog_graph.blueprint.graph import lines

CAT = {"name": "cat", "attributes": {"colour": "black"}}
MAT = {"name": "mat"}
ON = {"subject": "cat", "predicate": "on", "object": "mat"}
PLAIN = json.dumps({"objects": [CAT, MAT], "relationships": [ON]})
SHAPES = [
    PLAIN,
    f"Here it is:\n```JSON\n{PLAIN}\n```\nAnything {{else}}?",
    PLAIN.replace('"', "'"),
    PLAIN[:-2] + ', {"subject": "mat", "predicate": "under", "object": "ca',
    {"scene": {"objects": [CAT, MAT], "relations": [["cat", "on", "mat"]]}},
    {"nodes": [CAT | {"id": 1}, MAT | {"id": 2}], "edges": [{"from": 1, "to": 2, "type": "on"}]},
    {"objects": [CAT | {"relationships": {"on": "mat"}}, MAT]},
    {"objects": [CAT | {"relations": [{"type": "on", "target": {"name": "mat"}}]}]},
    {"objects": {"cat": {"colour": "black"}, "mat": {}}, "links": {"cat": {"on": "mat"}}},
    {"objects": [CAT, MAT], "edges": [{"type": "on", "objects": ["cat", "mat"]}]},
    {"objects": [CAT, MAT], "edges": [{"type": "on", "upper": "cat", "lower": "mat"}]},
    {
        "objects": [{"type": "cat", "properties": [{"key": "colour", "value": "black"}]}],
        "edges": [ON],
    },
    {
        "objects": ["cat", "mat"],
        "attributes": [{"object": "cat", "attribute": "colour", "value": "black"}],
        "relations": [ON, ON],
    },
]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_graph(shape):
    graph = Blueprint.from_text(shape if isinstance(shape, str) else json.dumps(shape))
    assert set(lines(graph).values()) == {"cat", "mat", "cat: colour = black", "cat -> on -> mat"}


def test_two_things_of_one_name_stay_two():
    nodes = [{"id": number, "type": "magnet"} for number in (1, 2)]
    text = json.dumps({"nodes": nodes, "edges": [{"source": 1, "target": 2, "label": "repels"}]})
    assert "magnet -> repels -> magnet 2" in lines(Blueprint.from_text(text)).values()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A cat sits on a mat.", "no JSON"),
        ('{"objects": []}', "no entities"),
        ('{"a": ' * 5000, "nested more than"),
        ("{" + " " * 2_000_000, "at most"),
        (
            json.dumps(
                {
                    "entities": [MAT],
                    "relations": [{"source": "cta", "label": "on", "target": "mat"}],
                }
            ),
            "'cta'",
        ),
        ('{"entities": [{"name": ""}]}', "entities.0.name"),
    ],
    ids=range(6),
)
def test_what_is_no_graph_is_refused_with_the_cause(text, cause):
    with pytest.raises(BdogError, match=cause):
        Blueprint.from_text(text)


FIELDS = "objects nodes edges relations attributes name id type source target object value evidence"
json_values = st.recursive(
    st.none()
    | st.integers(0, 2)
    | st.sampled_from(["cat", "mat", "", " ", "_"])
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4)
    ),
    max_leaves=25,
)


@given(json_values, json_values, st.integers(0, 20))
def test_any_json_gives_a_graph_that_reads_back_or_a_clear_error(objects, edges, lost):
    text = json.dumps({"objects": objects, "edges": edges})
    graph = Blueprint()
    with suppress(BdogError):
        graph = Blueprint.from_text(text[: len(text) - lost])
    assert Blueprint.from_text(graph.model_dump_json()) == graph
