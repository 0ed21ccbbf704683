"""What format 2 added still opens whole, and goes on from each of its new nodes."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from bdog_graph import Decision, ask_batch, resume
from tests.formats.test_every_node import SINCE_FORMAT_2, without
from tests.formats.test_formats import differences
from tests.formats.write_with_tools import fill_the_sheet, thorough
from tests.forms.filling import ANSWERS, FORM, filling
from tests.support import needs

pytestmark = needs("rapidocr")
RATING = {"confidence", "doubt", "grounds"}


@pytest.fixture
def stored(tmp_path, monkeypatch, provider):
    shutil.unpack_archive(Path(__file__).with_name("2.zip"), tmp_path)
    monkeypatch.chdir(tmp_path / "with-tools")
    monkeypatch.setenv("BDOG_HOME", "home")
    provider.default = thorough
    return json.loads(Path("stored.json").read_text())


def test_forms_open_whole_and_one_that_waits_is_decided_by_field(stored, bdog, provider):
    # One that waits now shows the fields that it proposes.
    then = [e | {"fields": e["review"]["fields"]} if e["review"] else e for e in stored["listed"]]
    assert not differences(json.loads(bdog("list", "--json").out), then)
    assert bdog("show", "corrected", "--html", "page.html").code == 0
    decided = resume("waiting", Decision(fields={"total": "7,50"}))
    assert (decided.fields["total"].value, provider.count) == (7.5, 0)


def test_a_form_goes_on_from_each_node_as_it_did_in_its_own_version(stored, provider):
    debates = stored["stopped"]
    assert {name for debate in debates.values() for name in debate["due"]} >= SINCE_FORMAT_2
    for name, debate in debates.items():
        calls_before, ended = provider.count, resume(name).model_dump(mode="json")
        # Close-ups no longer check facts, and a second reading now decides the confidence.
        then, before = debate["finished"], debate["result"]
        assert not differences(ended["calls"][: len(before["calls"])], before["calls"]), name
        assert not differences(ended["fields"], without(RATING, then["fields"])), name
        due = [e["name"] for e in then["calls"] if not e["name"].startswith("check of")]
        made = [
            e["name"] for e in ended["calls"] if not e["name"].startswith(("check of", "second"))
        ]
        assert made == due, name
        assert provider.count - calls_before == len(ended["calls"]) - len(before["calls"]), name


def test_a_sheet_and_its_audit_are_found_again(stored, bdog, provider):
    # Format 2 found an interval's ends by steps of 0.0001.
    rounded = partial(json.loads, parse_float=lambda text: round(float(text), 3))
    now = rounded(bdog("audit", "receipts.csv", "--json").out)
    assert not differences(now, rounded(json.dumps(stored["audit"])))
    # Its two files have one content, so the correction of one is that of both.
    assert [row["total"] for row in fill_the_sheet()] == [9, 9]
    assert (provider.count, list(Path().glob("receipts.*.csv"))) == (0, [])
    again = rounded(bdog("audit", "receipts.csv", "--json").out)
    assert again["fields"]["total"]["checked"] == now["fields"]["total"]["checked"]


def test_an_older_sheet_is_taken_up_after_its_files_were_renamed(stored, provider):
    for file in Path("receipts").iterdir():
        file.rename(file.with_stem(f"new {file.stem}"))
    assert [row["total"] for row in fill_the_sheet()] == [9, 9]
    assert provider.count == 0


def test_a_decision_stands_although_its_pdf_is_now_drawn_differently(stored, provider):
    before = {tuple(each["question"]["images"]) for each in stored["listed"]}
    fill_the_sheet()
    provider.default = filling(ANSWERS | {"town": "Whitby"})
    rows = ask_batch("receipts", form=f"{FORM}town: Where?", out="other.csv", method="direct")
    assert tuple(resume(rows[0]["debate_id"]).question.images) not in before
    assert [row["total"] for row in rows] == [9, 9]
