"""Slips about a picture that every seat repeats, and that the graph itself refutes."""

import pytest

from bdog_graph import ask
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, derived, printed, seen
from tests.support import slow

pytestmark = slow

LEFT, MIDDLE, RIGHT = ([x, 400, x + 200, 600] for x in (50, 400, 750))
TOP, AROUND = [400, 50, 600, 250], [300, 300, 700, 700]
BOWLS = {"bowl 1": LEFT, "bowl 2": MIDDLE, "bowl 3": RIGHT}
COUNT = "count({bowl 1}, {bowl 2}, {bowl 3})"


@pytest.fixture
def assurance(provider, picture):
    def run(question, answer, *facts, boxes=None, relations=(), images=1):
        names = {each["object"]: [] for each in facts} | (boxes or {})
        names |= {end: names.get(end, []) for each in relations for end in each[::2]}
        objects = [
            {"name": name, "box": box[-4:], "image": box[0] if box[4:] else 1}
            for name, box in names.items()
        ]
        listed = [dict(zip(("subject", "predicate", "object"), e, strict=True)) for e in relations]
        drawn = {"objects": objects, "relations": listed}
        provider.default = believing(answer, *facts, blueprint=drawn)
        options = {"method": "adaptive", "tools": "zoom", "model": "openai:any"}
        return ask(question, [picture] * images, **options).assurance

    return run


@pytest.mark.parametrize(
    ("relation", "cup", "expected"),
    [
        ("left of", LEFT, "agreed"),
        ("left of", RIGHT, "disputed"),
        ("is to the left of", RIGHT, "disputed"),
        ("on the right side of", LEFT, "disputed"),
        ("right_of", RIGHT, "agreed"),
        ("left of", [450, 400, 650, 600], "agreed"),  # too near to tell
        ("above", TOP, "agreed"),
        ("below", TOP, "disputed"),
        ("under", AROUND, "agreed"),
        ("inside", AROUND, "agreed"),
        ("inside", RIGHT, "disputed"),
        ("left of", [], "agreed"),
        ("left behind by", RIGHT, "agreed"),
    ],
)
def test_a_position_must_fit_the_boxes(assurance, relation, cup, expected):
    boxes = {"cup": cup, "plate": MIDDLE}
    assert (
        assurance("Is it?", "yes", boxes=boxes, relations=[("cup", relation, "plate")]) == expected
    )


def test_so_must_a_position_that_is_an_attribute_unless_it_is_somebody_elses_left(assurance):
    fact, boxes = seen("cup", "place", "left of the plate"), {"cup": RIGHT, "plate": MIDDLE}
    assert assurance("Where is the cup?", "left", fact, boxes=boxes) == "disputed"
    assert (
        assurance("From the man's point of view, where is it?", "left", fact, boxes=boxes)
        == "agreed"
    )


@pytest.mark.parametrize(
    ("question", "answer", "facts", "boxes", "expected"),
    [
        ("How many bowls?", "3", [derived("bowls", "3", COUNT)], BOWLS, "agreed"),
        (
            "How many bowls?",
            "3",
            [derived("n", "3", COUNT)],
            dict.fromkeys(BOWLS, LEFT),
            "disputed",
        ),
        ("How many bowls are there?", "3", [], BOWLS | {"bowl 3": [55, 405, 250, 600]}, "disputed"),
        ("How many bowls are in the picture?", "5", [], BOWLS, "disputed"),
        ("How many bowls can you see?", "two", [], BOWLS, "disputed"),
        ("What is on it?", "5 bowls", [seen("bowls", "count", "5")], BOWLS, "disputed"),
        ("How many?", "5", [seen("reasoning", "number of bowls", "5")], BOWLS, "disputed"),
        ("How many bowls are red?", "2", [seen("bowls", "red count", "2")], BOWLS, "agreed"),
        ("How many bowls?", "4", [], BOWLS | {"red bowl": TOP}, "agreed"),
        ("How many bowls?", "4", [], BOWLS | {"bowl 4": []}, "agreed"),
        ("How many cherries?", "3", [], {"cherry 1": LEFT, "cherry 2": RIGHT}, "disputed"),
        ("How many buses?", "3", [], {"bus 1": LEFT, "bus 2": RIGHT}, "disputed"),
        ("How many glasses?", "3", [], {"glass 1": LEFT, "glass 2": RIGHT}, "disputed"),
        ("How many knives?", "3", [], {"knife 1": LEFT, "knife 2": RIGHT}, "disputed"),
        ("How many wolves?", "3", [], {"wolf 1": LEFT, "wolf 2": RIGHT}, "disputed"),
        ("How many giraffes?", "3", [], {"giraffe 1": LEFT, "giraffe 2": RIGHT}, "disputed"),
        ("How many monkeys?", "3", [], {"monkey 1": LEFT, "monkey 2": RIGHT}, "disputed"),
        ("How many people?", "2", [], {"person 1": LEFT, "person 2": RIGHT}, "agreed"),
    ],
)
def test_a_count_must_be_that_of_its_boxes(assurance, question, answer, facts, boxes, expected):
    assert assurance(question, answer, *facts, boxes=boxes) == expected


def test_things_that_are_only_said_to_be_on_one_page_do_not_share_a_box(assurance):
    count, unplaced = derived("bowls", "3", COUNT), {name: [] for name in BOWLS}
    assert assurance("How many bowls?", "3", count, boxes=unplaced, images=2) == "agreed"
    assert assurance("How many bowls?", "3", boxes=unplaced, images=2) == "agreed"
    boxes, beside = {"cup": RIGHT, "plate": []}, [("cup", "left of", "plate")]
    assert assurance("Is it?", "yes", boxes=boxes, relations=beside, images=2) == "agreed"


def test_each_photo_has_a_count_of_its_own(assurance):
    cows = {
        f"cow {n}": [1 + (n > 3), *box]
        for n, box in enumerate([LEFT, MIDDLE, RIGHT, LEFT, RIGHT], 1)
    }
    first = derived("first", "3", "count({cow 1}, {cow 2}, {cow 3})")
    second = derived("second", "2", "count({cow 4}, {cow 5})")
    more = derived("more", "1", "{reasoning: first} - {reasoning: second}")
    assert assurance("How many more?", "1", first, second, more, boxes=cows, images=2) == "agreed"
    assert assurance("In the first?", "3", first, boxes=cows, images=2) == "agreed"


HEIGHTS = [seen("bar A", "height", "7"), seen("bar B", "height", "4")]
A_OVER_B = "{bar A: height} > {bar B: height}"
B_OVER_A = "{bar B: height} > {bar A: height}"


@pytest.mark.parametrize(
    ("question", "answer", "fact", "expected"),
    [
        ("Which is taller?", "bar A", derived("taller", "bar A", A_OVER_B), "agreed"),
        ("Which is taller?", "bar B", derived("taller", "bar B", A_OVER_B), "disputed"),
        ("Which is taller?", "B", derived("answer", "B", A_OVER_B), "disputed"),
        ("Which is shorter?", "bar B", derived("answer", "bar B", A_OVER_B), "agreed"),
        ("Which is shorter?", "bar A", derived("answer", "bar A", A_OVER_B), "disputed"),
        ("Which is taller?", "bar A", derived("A wins", "yes", A_OVER_B), "agreed"),
        ("Which is taller?", "bar B", derived("A wins", "yes", A_OVER_B), "disputed"),
        ("Which is taller?", "bar A", derived("taller", "bar A", B_OVER_A), "agreed"),
        ("Which is taller?", "bar A", derived("A wins", "yes", f"({A_OVER_B})"), "agreed"),
        ("Which is taller?", "A", derived("it", "A", A_OVER_B.replace(">", ">=")), "agreed"),
        ("Which is taller?", "B", derived("it", "B", A_OVER_B.replace(">", ">=")), "disputed"),
        ("Which is taller?", "A", derived("it", "A", A_OVER_B.replace(">", "<")), "agreed"),
        ("Which is taller?", "bar B", derived("taller", "bar B", B_OVER_A), "disputed"),
        ("Which is shorter?", "bar B", derived("B wins", "no", B_OVER_A), "agreed"),
        ("Which is taller?", "bar B", derived("B wins", "no", B_OVER_A), "disputed"),
    ],
)
def test_a_comparison_does_not_name_its_loser(assurance, question, answer, fact, expected):
    assert assurance(question, answer, *HEIGHTS, fact) == expected


@pytest.mark.parametrize(("answer", "expected"), [("bar A", "agreed"), ("bar B", "disputed")])
def test_a_comparison_is_worked_out_whatever_words_its_terms_have(assurance, answer, expected):
    heights = seen("bar A", "height", "7 which gives no shade"), HEIGHTS[1]
    fact = derived("A wins", "yes", A_OVER_B)
    assert assurance("Which is taller?", answer, *heights, fact) == expected


@pytest.mark.parametrize("value", ["no", "bar A"])
def test_a_tie_has_no_winner(assurance, value):
    heights = [seen(bar, "height", "7") for bar in ("bar A", "bar B")]
    fact = derived("outcome", value, B_OVER_A)
    assert assurance("Which is taller?", "bar A", *heights, fact) == "disputed"


SIDES = [seen("a", "is", "3 cm"), seen("b", "is", "4"), seen("angle", "is", "30°")]


@pytest.mark.parametrize(
    ("formula", "right", "wrong"),
    [
        ("sqrt({a: is}**2 + {b: is}**2)", "5 cm", "7 cm"),
        ("√({a: is}^2 + {b: is}²)", "5", "25"),
        ("({a: is}**2 + 4) ** 0.5", "√13", "√14"),
        ("sqrt({a: is}**2 + {a: is}**2)", "3√2 cm", "2√3 cm"),
        ("sqrt({a: is}**2 + {a: is}**2)", "4.24", "4.34"),
        ("{b: is} * sin({angle: is})", "2", "-3.95"),
        ("{b: is} * cos(pi / 3)", "2", "3"),
        ("atan({a: is} / {b: is})", "36.87°", "53.13°"),
        ("180 - 90 - {angle: is}", "60°", "70°"),
        ("pi * {a: is}**2", "9π", "6π"),
        ("π * {a: is}**2", "28.26", "18.85"),
        ("{a: is} / {b: is}", "3/4", "4/3"),
        ("log(1000) + ln(exp({b: is}))", "7", "8"),
    ],
)
def test_geometry_is_worked_out(assurance, formula, right, wrong):
    got = [assurance("Find x.", e, *SIDES, derived("x", e, formula)) for e in (right, wrong)]
    assert got == ["agreed", "disputed"]


def test_a_rounded_result_may_be_used_again(assurance):
    diagonal = derived("diagonal", "4.24", "sqrt(2) * {a: is}")
    area = derived("area", "18.00", "{reasoning: diagonal} ** 2")
    assert assurance("Find the area.", "18.00", *SIDES, diagonal, area) == "agreed"


@pytest.mark.parametrize(
    "formula", ["9 ** 9 ** 9 ** 9", "sqrt(-1)", "exp(99999)", "log(0)", "0 ** -1"]
)
def test_a_formula_with_no_value_is_a_doubt(assurance, formula):
    assert assurance("Find x.", "1", derived("x", "1", formula)) == "disputed"


WEB = [("grass", "feeds", "rabbit"), ("grass", "feeds", "mouse"), ("mouse", "feeds", "hawk")]
WEB += [("hawk", "nests in", "oak")]
ROADS = [("town A", "road of 5 km", "town B"), ("town C", "road of 2 km", "town B")]
ROADS += [("town A", "road of 9 km", "town C"), ("town A", "road of 3 km", "town D")]
ROADS += [("town D", "road of 4 km", "town C")]


@pytest.mark.parametrize(
    ("relations", "formula", "right", "wrong"),
    [
        (WEB, "reaches({grass}, {hawk})", "yes", "no"),
        (WEB, "reaches({rabbit}, {hawk})", "no", "yes"),
        (WEB, "reaches({grass}, {oak}, 'feeds')", "no", "yes"),
        (WEB, "connected({rabbit}, {hawk})", "yes", "no"),
        (WEB, "outgoing({grass})", "mouse and rabbit", "rabbit"),
        (WEB, "incoming({grass})", "none", "hawk"),
        (WEB, "count(neighbours({mouse}))", "2", "1"),
        (WEB, "neighbours({mouse})", "2", "3"),
        (WEB, "distance({rabbit}, {hawk})", "3", "2"),
        (ROADS, "distance({town A}, {town C})", "7 km", "9 km"),
        (ROADS, "route({town A}, {town C})", "A -> B -> C", "A -> C"),
        (ROADS, "route({town A}, {town C})", "town A, town D, town C", "A-D-B-C"),
    ],
)
def test_a_web_or_a_route_is_worked_out_from_the_relations(
    assurance, relations, formula, right, wrong
):
    got = [
        assurance("Which?", e, derived("it", e, formula), relations=relations)
        for e in (right, wrong)
    ]
    assert got == ["agreed", "disputed"]


LABELS = [("jaeger", 60, 60), ("hawk", 260, 60), ("grizzly bear", 420, 60), ("vole", 200, 400)]
FOOD_WEB = pdf_of("".join(text(*each) for each in LABELS))


@pytest.mark.parametrize(
    "facts", [[], [printed("web", "top", "hawk")], [printed("web", "top", "hawk", "jaeger")]]
)
def test_a_label_of_a_diagram_is_not_verified_by_being_printed(provider, drawn_once, facts):
    provider.default = believing("hawk", *facts)
    assert ask("Which eats the vole?", FOOD_WEB, method="adaptive").assurance == "agreed"
    assert '"hawk @' in provider.prompts("blueprint")[0]


def test_an_answer_that_joins_two_confirmed_facts_is_not_looked_for_whole(provider, drawn_once):
    page = pdf_of(text("Cheapest: Pears") + text("Plums    $4.60", down=200))
    facts = [
        printed("stall", "cheapest", "Pears", "Cheapest"),
        printed("plums", "price", "$4.60", "Plums"),
    ]
    provider.default = believing("Pears, and plums at $4.60", *facts)
    for method in ("bdog", "adaptive"):
        result = ask("Which is cheapest, and what do plums cost?", page, method=method)
        assert (result.assurance, len(result.grounds)) == ("agreed", 2)
