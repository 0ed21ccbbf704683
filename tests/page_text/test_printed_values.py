"""Each line of cases/values.jsonl: a value as it is printed, its meaning, and slips of it."""

import json
from functools import cache
from pathlib import Path

import pytest

from bdog_graph import check
from tests.support import needs

pytestmark = needs("rapidocr")
CASES = Path(__file__).with_name("cases")
VALUES = [json.loads(line) for line in (CASES / "values.jsonl").read_text("utf-8").splitlines()]


@cache
def checked(file):
    """All of a file's values and slips, as the fields of one form."""
    form, answers = {}, {}
    for case in (each for each in VALUES if each["file"] == file):
        field = {"question": "What?"} | {k: case[k] for k in ("type", "day_first") if k in case}
        for number, text in enumerate([case["printed"], *case.get("slips", [])]):
            form[f"{case['field']} {number}"], answers[f"{case['field']} {number}"] = field, text
    return check(CASES / file, form=form, answers=answers).model_dump(mode="json")["fields"]


@pytest.mark.parametrize("file", dict.fromkeys(each["file"] for each in VALUES))
def test_printed_values_are_read_rightly_and_no_slip_is_confirmed(file):
    for case in (each for each in VALUES if each["file"] == file):
        answer = checked(file)[f"{case['field']} 0"]
        assert answer["check"] != "contradicted", case
        if not (case.get("may_doubt") and answer["doubt"]):
            got = (answer["value"], answer["check"], answer["doubt"])
            assert got == (case["value"], "confirmed", None), case
        for number in range(len(case.get("slips", []))):
            slip = checked(file)[f"{case['field']} {number + 1}"]
            assert (slip["check"] != "confirmed", bool(slip["doubt"])) == (True, True), slip
