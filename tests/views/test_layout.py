from itertools import combinations

from hypothesis import given

from bdog_graph import Blueprint
from bdog_graph.apps.views.drawing import lay_out
from bdog_graph.apps.views.pages import graph_svg
from bdog_graph.apps.views.timeline import Moment
from tests.blueprint.test_laws import graphs
from tests.browsing import open_page
from tests.support import needs

NAMES = [
    "W" * 60,
    "short-tailed weasel in its winter coat " * 4,
    "コククジラの群れ" * 3,
    "Полярная сова",
    "i",
]


@given(graphs(), graphs())
def test_nothing_overlaps_or_leaves_the_drawing(first, second):
    layout = lay_out([Moment("", "", graph=graph).items() for graph in (first, second)])
    boxes = layout.boxes.values()
    assert all(
        0 <= b.x <= layout.width - b.width and 0 <= b.y <= layout.height - b.height for b in boxes
    )
    for a, b in combinations(boxes, 2):
        assert (
            a.x + a.width <= b.x
            or b.x + b.width <= a.x
            or a.y + a.height <= b.y
            or b.y + b.height <= a.y
        )
    assert all(route.arrow for route in layout.routes.values())


@needs("playwright")
def test_long_and_foreign_names_stay_inside_their_boxes():

    entities = [{"name": name, "attributes": [{"name": "note", "value": name}]} for name in NAMES]
    relations = [{"source": NAMES[0], "label": name, "target": "i"} for name in NAMES]
    overflow = """shapes => shapes.map(shape => {
        const box = shape.querySelector("rect").getBBox(), all = shape.getBBox();
        return Math.round(all.width - box.width + all.height - box.height);
    })"""
    with open_page() as page:
        page.set_content(graph_svg(Blueprint(entities=entities, relations=relations)))
        assert page.locator(".entity, .relation").evaluate_all(overflow) == [0] * 10
