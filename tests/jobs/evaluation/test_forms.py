"""An evaluation of a form, which scores each field as an audit does."""

import json
from pathlib import Path

import pytest

from tests.forms.filling import FORM, filling
from tests.support import write_pictures

LABELS = """\
file,seller,date,total,signed,paid_by
pictures/0.png,HARBOUR BOOKS,2018-03-05,7,not shown,cash
pictures/1.png,Quay Books,05/03/2018,"7,50",,B
"""
EVAL = ["eval", "labels.csv", "--form", "form.yaml", "--out", "run", "--set", "tools=none"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, provider):
    monkeypatch.chdir(tmp_path)
    write_pictures(tmp_path / "pictures", 2)
    Path("form.yaml").write_text(FORM)
    Path("labels.csv").write_text(LABELS)
    provider.default = filling()


def test_each_labelled_field_counts_and_an_audit_agrees(bdog, provider):
    scores = json.loads(bdog(*EVAL, "--json").out)["methods"]
    by_field = {n: each["accuracy"] for n, each in scores["direct"]["categories"]["field"].items()}
    assert by_field == {"seller": 0.5, "date": 1, "total": 0.5, "signed": 1, "paid_by": 0.5}
    shown = ("questions", "pending", "calls_per_question", "circular_accuracy")
    assert [scores["bdog"][name] for name in shown] == [9, 0, 4, None]
    assert scores["bdog"]["against_direct"]["questions"] == 9
    assert (bdog(*EVAL).code, provider.count) == (0, 10)

    bdog("batch", "pictures", "--form", "form.yaml", "--out", "sheet.csv", "--method", "direct")
    audit = json.loads(bdog("audit", "sheet.csv", "--gold", "labels.csv", "--json").out)
    assert {name: each["accuracy"] for name, each in audit["fields"].items()} == by_field


def test_a_changed_form_or_a_bad_label_is_refused(bdog, provider):
    bdog(*EVAL)
    Path("form.yaml").write_text(FORM.replace("day_first: true", "day_first: false"))
    assert "holds another run" in bdog(*EVAL).err
    Path("labels.csv").write_text(LABELS.replace("7,50", "seven or so"))
    assert "row 3: total is 'seven or so'" in bdog(*EVAL).err
    assert "cannot hold the answers to a form" in bdog("export", "run", "--out", "p.xlsx").err
    assert provider.count == 10


def test_a_label_named_context_never_reaches_the_model(provider, bdog, tmp_path, picture):
    (form := tmp_path / "form.yaml").write_text("context: Where was it taken?")
    (labels := tmp_path / "labels.csv").write_text(f"image,context\n{picture.name},Whitby")
    bdog("eval", labels, "--form", form, "--out", tmp_path / "run", "--method", "direct")
    assert {"Whitby" in each.text for each in provider.seen} == {False}


def test_a_run_that_had_no_key_leaves_its_folder_free(bdog):
    assert bdog(*EVAL, "--model", "nowhere:model").code == 2
    assert bdog(*EVAL, "--model", "openai:gpt-5.4").code == 0
