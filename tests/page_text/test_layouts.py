"""Ordinary layouts, each with its right answers and with slips. `layouts/cases.json` lists them."""

import io
import json
from datetime import datetime, time
from pathlib import Path
from typing import Literal

import pytest
from PIL import Image
from pydantic import Field, create_model

from bdog_graph import ask, check
from tests.fakes.believer import believing
from tests.support import needs

FOLDER = Path(__file__).with_name("layouts")
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))
TYPES = {
    "datetime": datetime,
    "time": time,
    "Union[float, Literal['free']]": float | Literal["free"],
    "dict[str, float]": dict[str, float],
}
pytestmark = [needs("rapidocr"), pytest.mark.usefixtures("drawn_once")]


def cases(how):
    chosen = [each for each in CASES if each["how"] == how]
    return pytest.mark.parametrize("case", chosen, ids=[each["kind"] for each in chosen])


def form_of(case):
    fields = {n: (TYPES[e], Field(description=q)) for n, (e, q) in case.get("types", {}).items()}
    return create_model("Form", **fields) if fields else case["form"]


@cases("check")
def test_the_right_answers_pass(case):
    form = form_of(case)
    result = check(FOLDER / case["file"], form=form, answers=case["right"])
    for answer in result.fields.values():
        if case.get("right_may_be_unchecked"):
            assert answer.assurance != "disputed", answer.doubt
        else:
            assert answer.doubt is None
    values = dict(result.as_model(form)) if "types" in case else result.data
    for name, value in case.get("values", {}).items():
        assert (str(values[name]) if isinstance(value, str) else values[name]) == value


@cases("check")
def test_each_slip_is_in_doubt(case):
    for wrong in case.get("wrong", []):
        result = check(FOLDER / case["file"], form=form_of(case), answers=case["right"] | wrong)
        assert all(result.fields[name].doubt for name in wrong), wrong
        assert all(result.fields[name].assurance == "disputed" for name in wrong), wrong


@cases("witness")
def test_two_readings_agree_only_if_their_symbols_do(case, provider):
    for first, second in (*case["agree"], *case["differ"]):
        provider.default = believing(first, reader={"answer": second})
        result = ask(case["question"], FOLDER / case["file"], tools="zoom")
        assert (result.assurance == "agreed") == (first == second)


@cases("score")
def test_rows_are_scored_as_their_names_say(case, bdog):
    scores = json.loads(bdog("score", FOLDER / case["file"], "--json").out)
    rows = scores["categories"]["category"]
    assert {e: rows[e]["accuracy"] for e in rows} == {e: e.startswith("right") for e in rows}


@cases("legible")
def test_a_very_long_picture_is_shown_in_tiles(case, provider):
    provider.default = believing(case["answer"])
    ask(case["question"], FOLDER / case["file"], tools="zoom")
    whole = Image.open(FOLDER / case["file"])
    tiles = [Image.open(io.BytesIO(data)) for _, data in provider.seen[1].images[1:]]
    assert {tile.width for tile in tiles} == {whole.width}
    assert sum(tile.height for tile in tiles) > whole.height
