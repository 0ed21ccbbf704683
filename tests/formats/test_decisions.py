"""Format 3's decisions keep applying, and wait for a person where that would not be safe."""

import shutil
from pathlib import Path

import pytest

from bdog_graph import Decision, resume
from tests.formats.write_decisions import TWINS, run, run_the_bills
from tests.forms import invoices
from tests.support import needs

pytestmark = needs("rapidocr")


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch, provider):
    shutil.unpack_archive(Path(__file__).with_name("3-decisions.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


def twins_in(folder):
    (row,) = run(folder, TWINS)
    return row["seller"], row["buyer"], row["town"], row["status"]


def test_twins_get_their_own_decisions_back_from_their_debate(provider):
    assert (twins_in("kept"), provider.count) == (("S1", "B1", "T1", "done"), 0)


def test_twins_whose_debate_was_pruned_wait_for_a_person(provider):
    assert twins_in("pruned") == ("S", "B", "T1", "waiting")
    waiting = resume(run("pruned", TWINS)[0]["debate_id"])
    assert "checker decided 'S1'" in waiting.fields["buyer"].doubt
    resume(waiting.id, Decision(fields={"seller": "S1", "buyer": "B1"}))
    assert (twins_in("pruned"), provider.count) == (("S1", "B1", "T1", "done"), 0)


@pytest.mark.parametrize(("question", "item"), [("What is it", "Black"), ("Its name", "Green")])
def test_a_pruned_tables_decision_stands_for_the_same_columns_only(provider, question, item):
    provider.default = {"answer": invoices.answers()}
    (row,) = run("tables", invoices.NO_RULES.replace("What is it", question))
    assert (row["lines"][0]["item"], provider.count) == (f"{item} tea", int(item == "Green"))


def test_rows_that_rested_on_corrected_decisions_return_to_the_queue(provider):
    assert [row["status"] for row in run_the_bills()] == ["done"] * 5 + ["waiting"] * 2
    assert provider.count == 0
