import json
import xml.etree.ElementTree as ElementTree

import networkx as nx
import pytest

from bdog_graph import Decision, Edit, ask, resume
from bdog_graph.apps.views.timeline import timeline
from tests.browsing import MARKUP, assert_inert, open_page
from tests.fakes.provider import GRAPH, Ended, agreeable, error, prunes, sets
from tests.forms.filling import FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.support import needs


@pytest.fixture
def eventful(provider, picture):
    """A debate with every kind of change, a reviewer, and markup wherever text can be."""
    relations = [*GRAPH["relations"], {"subject": "girl", "predicate": "sees", "object": "wagon"}]
    provider.plan(
        blueprint=[GRAPH | {"objects": ["girl", "wagon", MARKUP], "relations": relations}],
        proponent=[
            sets("wagon", "colour", "blue", MARKUP + "\uffff")
            | {"objects": prunes("horse")["objects"]}
        ],
        opponent=[prunes("girl") | {"attributes": sets("wagon", "wheels", "4")["attributes"]}],
        moderator=[{f"keep_{n}": n != 2 for n in range(1, 5)} | {"answer": "B"}],
    )
    waiting = ask(MARKUP, picture, [MARKUP, "pull"], review=["blueprint"], rounds=1, id="a")
    return resume(waiting.id, Decision(edits=[Edit(op="add", entity="hill")], reviewer="me"))


def test_the_timeline_marks_what_each_step_changed(eventful):
    holds, sees = ("girl", "holds", "wagon"), ("girl", "sees", "wagon")
    assert [(moment.title, moment.marks) for moment in timeline(eventful)] == [
        ("Blueprint", {}),
        ("Review by me", {("hill",): "added"}),
        ("Proponent 1", {("wagon", "colour"): "updated"}),
        (
            "Opponent 1",
            dict.fromkeys([("girl",), holds, sees], "pruned") | {("wagon", "wheels"): "added"},
        ),
        (
            "Moderator",
            dict.fromkeys([("girl",), sees, ("wagon", "wheels")], "disputed") | {holds: "dropped"},
        ),
        ("Conclusion", {}),
    ]


@needs("playwright")
def test_the_offline_page_works_by_keyboard_and_keeps_nodes_in_place(eventful, bdog, tmp_path):
    from playwright.sync_api import expect

    assert bdog("show", "a", "--html", tmp_path / "a.html").code == 0
    with open_page(offline=True) as page:
        page.goto((tmp_path / "a.html").as_uri())
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator(".asked")).to_contain_text("had not agreed by the last round")
        assert page.locator(".pictures img").evaluate("image => image.naturalWidth") == 64
        step = page.get_by_role("tabpanel")
        wagon = step.locator(".entity", has_text="wagon")
        page.get_by_role("tab", selected=True).focus()
        page.keyboard.press("Home")
        places, signs = set(), []
        for _ in range(6):
            places.add(json.dumps(wagon.locator("rect").bounding_box()))
            signs.append("".join(step.locator(".sign").all_text_contents()))
            page.keyboard.press("ArrowRight")
        assert len(places) == 1
        assert list(map(sorted, signs)) == list(map(sorted, ["", "+", "~", "+−−−", "???×", ""]))

        wagon.press("Enter")
        details = page.locator(".details section:visible")
        expect(details).to_contain_text("updated wagon: colour = blue (was red)")
        expect(details).to_contain_text(MARKUP)
        details.get_by_role("button", name="Proponent 1, round 1").press("Enter")
        expect(step).to_contain_text("Rejected prune horse")
        assert_inert(page)


def test_svg_and_graphml_are_well_formed_and_hold_text_as_text(eventful, bdog, tmp_path):
    assert bdog("show", "a", "--svg", tmp_path / "a.svg", "--graphml", tmp_path / "a.xml").code == 0
    drawing = ElementTree.parse(tmp_path / "a.svg").getroot()
    tags = {element.tag.split("}")[1] for element in drawing.iter()}
    assert tags == {"svg", "style", "rect", "g", "title", "text", "path", "polygon"}
    assert MARKUP in drawing.itertext()
    network = nx.read_graphml(tmp_path / "a.xml")
    nodes = {data["label"]: data for _, data in network.nodes(data=True)}
    assert nodes.keys() == {"girl", "wagon", "hill", MARKUP}
    assert nodes["wagon"]["attributes"] == "colour = blue\nwheels = 4"
    assert [data["label"] for *_, data in network.edges(data=True)] == ["sees"]


@needs("playwright")
def test_a_result_draws_itself_in_a_notebook(eventful):
    from playwright.sync_api import expect

    html = eventful._repr_html_()
    with open_page() as page:
        page.set_content(html)
        frame = page.frame_locator("iframe")
        frame.get_by_role("tab", name="Opponent 1").click()
        expect(frame.get_by_role("tabpanel")).to_contain_text("it is not there")
        expect(frame.locator(".pictures img")).to_be_visible()
        assert_inert(page)


@pytest.mark.parametrize("method", ["bdog", "direct", "vote", "mad", "graph-only"])
def test_any_debate_has_a_page_finished_or_not(debate, provider, bdog, tmp_path, method):
    provider.plan(**{role: [error(401, "no")] for role in ("moderator", "answerer")})
    result = debate(method=method, debaters=2, samples=1)
    for expected in ("Failed: ", "Answer:</span> <strong>"):
        assert bdog("show", result.id, "--html", tmp_path / "a.html").code == 0
        assert expected in (tmp_path / "a.html").read_text()
        resume(result.id)
    exported = bdog("show", result.id, "--svg", tmp_path / "a.svg")
    assert exported.code == (0 if method in ("bdog", "graph-only") else 2)
    assert "Cannot write" in bdog("show", result.id, "--html", tmp_path / "gone/a.html").err


@needs("matplotlib")
@needs("playwright")
def test_the_report_has_its_plots_and_links_to_fixed_and_broken_debates(
    provider, bdog, picture, tmp_path
):
    from playwright.sync_api import expect

    rows = [
        {"id": n, "question": f"{MARKUP} {n}", "choices": ["x", "y"], "answer": gold}
        | {"image": picture.name, "topic": MARKUP + gold}
        for n, gold in enumerate("ABB")
    ]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    provider.default = lambda seen: {"answer": "A"} if seen.role == "answerer" else agreeable(seen)
    assert "report.html" in bdog("eval", tmp_path / "set.jsonl", "--out", tmp_path / "run").err
    with open_page(offline=True) as page:
        page.goto((tmp_path / "run/report.html").as_uri())
        expect(page.locator("table").first).to_contain_text("66.7 (20.8-93.9)")
        expect(page.locator("figure svg")).to_have_count(5)  # no graph changed
        expect(page.locator("summary")).to_have_text(["Fixed by bdog: 2", "Broken by bdog: 1"])
        assert_inert(page)
        page.get_by_role("link").last.click()
        expect(page.locator("h1")).to_have_text(f"{MARKUP} 0")
        expect(page.locator(".answer")).to_contain_text("B. y")
        expect(page.locator(".marking.wrong")).to_contain_text("answer is A. x")
        page.get_by_role("link", name="Back to the report").click()
        expect(page.locator("h1")).to_have_text("Evaluation run")


def test_the_report_does_not_call_a_refusal_a_changed_answer(provider, bdog, tmp_path):
    (tmp_path / "set.jsonl").write_text('{"question": "?", "choices": ["x", "y"], "answer": "B"}')
    provider.plan(moderator=[Ended("refusal")])
    bdog("eval", tmp_path / "set.jsonl", "--out", tmp_path / "run")
    report = (tmp_path / "run/report.html").read_text()
    assert "Broken by bdog: 1" in report  # as in the table, where no answer counts as wrong
    assert "bdog gave no answer" in report


def test_a_ruling_that_the_next_round_undoes_is_explained(debate, provider):
    provider.plan(opponent=[prunes("girl")])  # and the moderator keeps her
    moments = timeline(debate(rounds=2, stop="graphs"))
    first = next(each for each in moments if each.round == 2)
    assert any("kept girl. It is gone here" in note for note in first.notes)


@pytest.mark.parametrize("width", [1280, 390])
@needs("playwright")
def test_a_large_graph_is_shown_whole_and_can_be_enlarged(debate, provider, bdog, tmp_path, width):
    names = [f"a long name {number}" for number in range(14)]
    held = [{"subject": names[0], "predicate": "holds", "object": name} for name in names[1:]]
    provider.plan(blueprint=[{"objects": names, "attributes": [], "relations": held}])
    bdog("show", debate().id, "--html", tmp_path / "a.html")
    with open_page(viewport={"width": width, "height": 800}) as page:
        page.goto((tmp_path / "a.html").as_uri())
        canvas = page.get_by_role("tabpanel").locator(".canvas")
        hidden = "e => e.scrollWidth - e.clientWidth + e.scrollHeight - e.clientHeight"
        assert (canvas.locator(".entity").count(), canvas.evaluate(hidden)) == (14, 0)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        page.get_by_role("button", name="Enlarge the graph").click()
        assert canvas.evaluate(hidden) > 0


@needs("playwright")
def test_the_picture_is_large_zooms_and_lights_up_with_its_facts(provider, bdog, tmp_path):
    from playwright.sync_api import expect

    provider.default = filling()
    (tmp_path / "receipt.pdf").write_bytes(RECEIPT)
    bdog("show", ask(form=FORM, image=tmp_path / "receipt.pdf").id, "--html", tmp_path / "a.html")
    with open_page() as page:
        page.goto((tmp_path / "a.html").as_uri())
        image = page.locator(".pictures img").first
        whole = image.bounding_box()
        assert max(whole["width"], whole["height"]) > 450
        page.locator(".grounds li").first.hover()
        expect(page.locator(".places .lit").first).to_have_attribute("data-ground", "1")
        page.locator(".places [data-ground='2']").first.hover()
        expect(page.locator(".grounds .lit")).to_have_attribute("data-ground", "2")
        page.get_by_role("button", name="Zoom in").first.click()
        assert image.bounding_box()["width"] == pytest.approx(2 * whole["width"], rel=0.05)
