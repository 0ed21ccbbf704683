import io
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from PIL import Image

from bdog_graph import BdogError, ask, resume
from bdog_graph.runtime import intake
from tests.fakes.provider import GRAPH, NO_EDITS, agreeable, sets
from tests.support import BDOG, wait_for

TOOL = """
import os, pathlib, time

def find(picture):
    with pathlib.Path(__file__).with_name("uses").open("a") as uses:
        print(picture.size, file=uses)
    if os.environ.get("HANG"):
        time.sleep(100)
    return [{"text": "wagon", "region": {"box": [0.1, 0.2, 0.3, 0.4]}}, ("A7", [0.5, 0.5, 1, 1])]

def broken(picture):
    raise RuntimeError("no licence")

def in_pixels(picture):
    return [("wagon", [10, 20, 30, 40])]
"""


@pytest.fixture
def tool(tmp_path):
    (tmp_path / "mine.py").write_text(TOOL)
    return lambda name="find": f"{tmp_path / 'mine.py'}:{name}"


@pytest.fixture
def photo(tmp_path):
    """Stored on its side, with a place in its metadata. Upright, its top left corner is blue."""
    upright = Image.new("RGB", (4000, 3000), "white")
    upright.paste("blue", (0, 0, 500, 400))
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "12 Secret Street"
    upright.rotate(90, expand=True).save(tmp_path / "photo.jpg", exif=exif)
    return tmp_path / "photo.jpg"


def looks(*boxes):
    return NO_EDITS | {"look": [{"box": box} for box in boxes], "answer": ""}


def opened(image):
    return Image.open(io.BytesIO(image[1]))


def test_a_debater_looks_in_mid_turn_at_the_original(debate, provider, photo):
    provider.plan(opponent=[looks([0, 0, 100, 100]), sets("wagon", "colour", "blue")])
    events = []
    result = debate(image=photo, tools="zoom", rounds=1, on_event=events.append)
    assert provider.roles() == ["blueprint", "reader", "proponent", *["opponent"] * 2, "moderator"]
    assert [len(seen.images) for seen in provider.seen] == [1, 1, 1, 1, 2, 2]
    whole, close_up = map(opened, provider.seen[4].images)
    assert (whole.size, close_up.size) == ((2048, 1536), (768, 576))
    assert close_up.getpixel((700, 530)) == pytest.approx((0, 0, 255), abs=3)
    assert not any(b"Secret" in data for seen in provider.seen for _, data in seen.images)
    assert 'A close-up of {"box": [0, 0, 100, 100]}' in provider.seen[4].text
    (look,) = result.looks
    assert (look.tool, look.asked_by, look.round) == ("zoom", "opponent 1", 1)
    assert [event["event"] for event in events][4:7] == ["turn", "look", "turn"]
    assert [len(turn.edits) for turn in result.rounds[0].turns] == [0, 1]


def test_looks_are_bounded(debate, provider):
    greedy = [looks([n, 0, 500, 500]) | {"answer": "pull"} for n in range(9)]
    provider.plan(proponent=greedy)
    result = debate(tools="zoom")
    asked = [seen for seen in provider.seen if seen.role == "proponent"]
    assert ["close-up left" in seen.text.replace("ups", "up") for seen in asked] == [True] * 4 + [
        False
    ]
    assert (result.status, len(result.looks)) == ("done", 4)


def test_only_the_debater_who_looked_is_asked_again(debate, provider):
    def second_looks(seen):
        is_first_ask = len(seen.images) == 1 and "problem-solver" in seen.text
        return looks([0, 0, 500, 500]) if is_first_ask else agreeable(seen)

    provider.default = second_looks
    result = debate(tools="zoom", debaters=3)
    assert provider.roles() == [
        "blueprint",
        "reader",
        *["proponent"] * 4,
        *["opponent"] * 4,
        "moderator",
    ]
    assert [look.asked_by for look in result.looks] == ["proponent 2", "opponent 2"]
    assert (len(result.rounds[0].turns), result.stop_reason) == (6, "agreement")


def test_a_bad_look_alone_is_asked_for_again_and_is_no_agreement(debate, provider):
    provider.plan(opponent=[looks([900, 0, 100, 100]), sets("wagon", "colour", "blue")])
    assert not debate(tools="zoom").rounds[0].agreed
    assert "not in the order [left, top, right, bottom]" in provider.prompts("opponent")[1]


@pytest.mark.parametrize(
    ("model", "field", "box", "sent"),
    [
        ("openai:gpt-5.4", "box", [100, 200, 500, 599], (2048, 1536)),
        ("google_genai:gemini-3.8-flash", "box_2d", [200, 100, 600, 500], (2048, 1536)),
        ("openai:anthropic/claude-sonnet-4-5", "box", [124, 186, 619, 557], (1238, 929)),
        ("openai:Qwen/Qwen2.5-VL-7B-Instruct", "bbox_2d", [115, 173, 577, 520], (1154, 866)),
        ("openai:Qwen/Qwen3-VL-8B-Instruct", "bbox_2d", [100, 200, 500, 600], (2048, 1536)),
    ],
)
def test_each_family_points_in_its_own_convention(debate, provider, photo, model, field, box, sent):
    provider.plan(blueprint=[GRAPH | {"objects": [{"name": "girl", field: box}, "wagon"]}])
    girl = debate(image=photo, model=model, tools="zoom").blueprint.entities[0]
    first, _, second = provider.seen[:3]
    assert field in first.schema["properties"]["objects"]["items"]["properties"]
    assert opened(first.images[0]).size == sent
    assert girl.region.box == pytest.approx([0.1, 0.2, 0.5, 0.6], abs=0.002)
    assert json.dumps({"name": "girl", field: box}) in second.text


@pytest.mark.parametrize(
    "box", [[1, 2, 3], [500, 0, 100, 9], [0, 0, 4000, 9], ["a"] * 4, "top", [0, 0, 10**400, 1]]
)
def test_a_bad_box_costs_only_itself(debate, provider, box):
    provider.holds_schemas = False
    provider.plan(blueprint=[GRAPH | {"objects": [{"name": "girl", "box": box}, "wagon"]}])
    result = debate(tools="zoom")
    assert [(each.name, each.region) for each in result.blueprint.entities] == [
        ("girl", None),
        ("wagon", None),
    ]


def test_several_pictures_are_labelled_and_a_box_names_its_own(debate, provider, picture):
    objects = [
        {"name": name, "image": n, "box": [0, 0, 999, 999]}
        for name, n in (("girl", 2), ("wagon", 3))
    ]
    provider.plan(blueprint=[GRAPH | {"objects": objects}])
    girl, wagon = debate(image=[picture, picture], tools="zoom").blueprint.entities
    assert (girl.region.image, wagon.region) == (1, None)
    blocks = provider.seen[0].body["messages"][0]["content"][:4]
    assert [block.get("text") for block in blocks] == ["<image 1>:", None, "<image 2>:", None]


def test_the_papers_debate_has_no_tools_and_no_boxes(debate, provider):
    result = debate(tools="none")
    assert (result.settings.tools, result.looks) == ([], [])
    assert not any("box" in json.dumps(seen.schema) + seen.text for seen in provider.seen)


@pytest.mark.parametrize(("edge", "size"), [(512, (512, 384)), (3000, (3000, 2250))])
def test_image_edge_holds_for_baselines_too(debate, provider, photo, edge, size):
    debate(image=photo, method="direct", image_edge=edge)
    assert opened(provider.seen[0].images[0]).size == size


def test_a_users_tool_runs_once_for_a_picture_and_goes_with_it(
    debate, provider, tool, photo, bdog, home
):
    first, second = (debate(image=photo, tools=[tool()], debaters=2) for _ in "12")
    assert photo.with_name("uses").read_text() == "(4000, 3000)\n"
    assert (first.looks[0].seconds is None, second.looks[0].seconds is None) == (False, True)
    assert {seen.role for seen in provider.seen if '"A7"' not in seen.text} == {"reader"}
    assert not any("mine.py" in seen.text for seen in provider.seen)
    wagon = second.conclusion.entities[1]
    assert (wagon.check, wagon.evidence[0].region.box) == ("confirmed", [0.1, 0.2, 0.3, 0.4])
    for result, left in ((first, 2), (second, 0)):
        bdog("delete", result.id)
        with closing(sqlite3.connect(home / "images.sqlite")) as database:
            query = "SELECT count(*) FROM store WHERE prefix GLOB 'bdog.derived.*'"
            assert database.execute(query).fetchone() == (left,)


@pytest.mark.parametrize(("name", "cause"), [("broken", "no licence"), ("in_pixels", "fractions")])
def test_a_tool_that_fails_leaves_facts_unchecked_and_says_so(
    provider, picture, tool, bdog, name, cause
):
    ran = bdog("ask", "Why?", "--image", picture, "--set", f"tools={tool(name)}")
    said = " ".join(ran.out.split())
    assert (ran.code, f"The tool {name} failed" in said, cause in said) == (0, True, True)
    assert "confirmed" not in ran.out
    assert (
        f"These tools failed, so what they would have found is unknown: {name}"
        in provider.seen[0].text
    )


def test_a_kill_inside_a_tool_repeats_only_that_tool(provider, picture, tool, monkeypatch):
    command = [*BDOG, "ask", "Why?", "--image", picture, "--set", f"tools={tool()}", "--id", "a"]
    monkeypatch.setenv("HANG", "1")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(picture.with_name("uses").exists)
        process.kill()
    monkeypatch.delenv("HANG")
    picture.unlink()
    result = resume("a")
    assert (result.status, len(result.looks[0].findings), provider.count) == ("done", 2, 5)


@pytest.mark.parametrize("tools", ["ocr", "none,zoom", "absent.py:find"])
def test_an_unknown_tool_is_refused_before_any_call(debate, provider, tools):
    with pytest.raises(BdogError, match=r"zoom, read|no file"):
        debate(tools=tools)
    assert provider.count == 0


def test_without_the_reader_it_says_once_how_to_install_it(debate, picture, monkeypatch, caplog):
    monkeypatch.setattr("bdog_graph.base.settings.find_spec", lambda name: None)
    intake._say_how_to_install.cache_clear()
    debate(tools="zoom")
    debate(method="direct")
    ask("Why?")
    assert "[ocr]" not in caplog.text
    assert [ask("Why?", picture).settings.tools for _ in "12"] == [["zoom", "measure"]] * 2
    assert caplog.text.count("pip install '.[ocr]'") == 1
    with pytest.raises(BdogError, match="'ocr' extra"):
        debate(tools="read")


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_the_second_reading_sees_a_small_picture_enlarged_and_may_look(debate, provider, method):
    provider.plan(reader=[looks([0, 0, 500, 500])])
    result = debate(image=Image.new("RGB", (300, 200), "red"), tools="zoom", method=method)
    assert provider.roles()[:3] == ["blueprint", "reader", "reader"]
    sizes = [[opened(each).size[0] for each in seen.images] for seen in provider.seen]
    assert sizes[:3] == [[300], [768], [768, 768]]
    assert sizes[3:] == ([[300]] * 3 if method == "bdog" else [])
    assert "Its own size in pixels is 300 by 200" in provider.seen[1].text
    assert (result.assurance, result.looks[0].asked_by) == ("agreed", "second reading")
