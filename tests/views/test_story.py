"""A debate is told in the same plain sentences in a terminal and on the page."""

import pytest

from bdog_graph import ask
from bdog_graph.apps.views import story
from bdog_graph.apps.views.pages import label_of
from bdog_graph.base.answers import FieldAnswer, Witness
from bdog_graph.base.findings import Finding
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.page_text import PageText
from tests.browsing import assert_accessible, open_page
from tests.fakes.provider import GRAPH, NO_EDITS, agreeable, prunes, sets
from tests.support import needs


def ruling(colour):
    """A moderator who keeps just the claim of that colour."""
    keeps = [colour == each for each in ("red", "blue")]
    return lambda seen: agreeable(seen) | {"keep_1": keeps[0], "keep_2": keeps[1]}


@pytest.fixture
def three_rounds(provider, picture):
    red, blue = (sets("wagon", "colour", each, f"it looks {each}") for each in ("red", "blue"))
    provider.plan(
        proponent=[NO_EDITS, red, NO_EDITS],
        opponent=[blue, blue, NO_EDITS],
        moderator=[ruling("red"), ruling("blue"), agreeable],
    )
    return ask("Which force?", picture, ["push", "pull"], rounds=4, tools=[], id="a")


TOLD = [
    'The proponent held that it is red. "it looks red"',
    'The opponent held that it is blue. "it looks blue"',
    "The opponent prevailed. The moderator sided with the proponent in round 1, and with the "
    "opponent in round 2.",
]


def test_a_dispute_over_several_rounds_is_told_once(three_rounds, bdog):
    (dispute,) = story.disputes_of(three_rounds)
    assert (dispute.subject, story.lines_of(dispute)[:3]) == ("Wagon: colour", TOLD)
    said = " ".join(bdog("show", "a").out.split())
    assert " ".join(TOLD) in said
    assert "round 0" not in said


def test_an_entity_that_goes_with_its_facts_is_one_dispute(provider, picture):
    provider.plan(opponent=[prunes("wagon")])
    (dispute,) = story.disputes_of(ask("Which?", picture, ["push", "pull"], rounds=1, tools=[]))
    assert [each.claim for each in dispute.stands] == [
        "held that 'wagon' bears on the question.",
        "left this out.",
    ]


def test_a_doubt_that_fields_share_is_spelled_out_once():
    doubted = FieldAnswer(status="answered", text="1", confidence=0.5, doubt="The rule fails.")
    doubted = doubted.but(witnesses=[Witness(kind="rule", says="net == total", agrees=False)])
    told = story.doubts_told_once({"net": doubted, "total": doubted})
    assert told == {"net": "The rule fails.", "total": "The same doubt as for net."}


def test_a_close_up_has_the_label_that_was_checked():
    boxes = {
        "Fruit sold (kg)": (0.3, 0.05, 0.7, 0.1),
        "55": (0.45, 0.12, 0.55, 0.17),
        "Pears": (0.42, 0.9, 0.58, 0.95),
    }
    regions = {text: Region(image=0, box=box) for text, box in boxes.items()}
    page = PageText([Finding(text=text, region=each) for text, each in regions.items()])
    assert label_of(regions["55"], "Pears", page) == regions["Pears"]
    assert label_of(regions["55"], "Plums", page) is None


@needs("playwright")
def test_the_page_tells_it_and_plays_it(three_rounds, bdog, tmp_path, screen):
    from playwright.sync_api import expect

    bdog("show", "a", "--html", tmp_path / "a.html")
    with open_page(offline=True) as page:
        page.clock.install()
        page.goto((tmp_path / "a.html").as_uri())
        expect(page.locator(".answer")).to_be_in_viewport(ratio=1)
        expect(page.locator(".outcome")).to_have_text(TOLD[-1])
        expect(page.locator(".stand.prevailed")).to_contain_text("it looks blue")
        page.get_by_role("button", name="Play").press("Enter")
        page.clock.run_for(2600)
        expect(page.get_by_role("tab", selected=True)).to_contain_text("Proponent 1")
        page.clock.run_for(60_000)
        expect(page.get_by_role("tab", selected=True)).to_contain_text("Conclusion")
        assert_accessible(page)


@needs("playwright")
def test_an_entity_lights_up_its_place(provider, picture, bdog, tmp_path, screen):
    from playwright.sync_api import expect

    objects = [{"name": "girl"}, {"name": "wagon", "box": [500, 500, 900, 900]}]
    provider.plan(blueprint=[GRAPH | {"objects": objects}])
    ask("Which force?", picture, ["push", "pull"], tools="zoom", id="a")
    bdog("show", "a", "--html", tmp_path / "a.html")
    with open_page(offline=True) as page:
        page.goto((tmp_path / "a.html").as_uri())
        for name, is_placed in (("wagon", True), ("girl", False)):
            page.get_by_role("tabpanel").locator(".entity", has_text=name).press("Enter")
            expect(page.locator(".locator")).to_be_visible(visible=is_placed)
