"""A file that holds several documents."""

import re

import pytest

from bdog_graph import Decision, ask, ask_batch, resume
from bdog_graph.jobs.batch.table_sheets import rows_of
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed

pytestmark = pytest.mark.usefixtures("drawn_once")
FORM = {
    "number": "What is its number?",
    "total": {"question": "What is the total?", "type": "number"},
}


def page(number, total, label="Total"):
    rows = ("Harbour Books", f"Invoice number: {number}", f"{label} {total}")
    return "".join(text(row, down=50 * n) for n, row in enumerate(rows, 1))


TWO = pdf_of(page("A-1001", "11.60"), text("Our terms"), page("A-1002", "25.00"))


def reading(*remarks):
    def reply(seen):
        is_second = "(page 1)" not in seen.text
        number, total = ("A-1002", "25.00") if is_second else ("A-1001", "11.60")
        facts = printed("bill", "number", number), printed("bill", "total", total, "Total")
        said = remarks if len(seen.images) > 2 else ()
        return believing({"number": number, "total": total}, *facts, remarks=said)(seen)

    return reply


@pytest.fixture
def run(provider, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/two.pdf").write_bytes(TWO)
    provider.default = reading()

    def batch(**options):
        options = {"form": FORM, "method": "adaptive"} | options
        return ask_batch(tmp_path / "in", out=tmp_path / "out.csv", **options)

    return batch


@pytest.mark.parametrize("options", [{}, {"method": "bdog"}, {"method": "direct", "tools": "read"}])
def test_its_row_waits_and_says_so_though_nothing_is_set_to_be_reviewed(run, options):
    (row,) = run(**options)
    assert (row["status"], row["doubtful"]) == ("waiting", "number; total")
    assert re.search("2 documents, on the pages 1-2, 3.*--split", row["error"])


def test_a_models_word_is_enough(provider):
    provider.default = reading({"field": "total", "kind": "several", "text": "1, 3"})
    unlike = pdf_of(page("A-1001", "11.60"), text("Our terms"), text("Another shop"))
    assert "2 documents" in ask(image=unlike, form=FORM).fields["total"].doubt


def test_a_page_that_goes_on_with_the_same_document_is_no_other(provider):
    provider.default = reading()
    one = pdf_of(page("A-1001", "11.60"), page("A-1001", "4.00"))
    assert ask(image=one, form=FORM, method="adaptive").confidence == 0.95


@pytest.mark.parametrize("has_run", [False, True])
def test_split_gives_each_its_own_row_and_pages(run, provider, bdog, tmp_path, has_run):
    if has_run:
        run()
    rows = run(split=True)
    assert [(e["file"], e["pages"], e["number"], e["total"], e["status"]) for e in rows] == [
        ("two.pdf", "1-2", "A-1001", 11.6, "done"),
        ("two.pdf", "3", "A-1002", 25, "done"),
    ]
    assert (run(), provider.count, list(tmp_path.glob("out.2*"))) == (rows, 6, [])
    assert "No debates" in bdog("list", "--status", "waiting").out
    (tmp_path / "gold.csv").write_text("file,pages,total\ntwo.pdf,1-2,11.60\ntwo.pdf,3,26\n")
    assert "50.0%" in bdog("audit", tmp_path / "out.csv", "--gold", tmp_path / "gold.csv").out


def test_a_file_that_a_person_has_taken_as_one_stays_whole(run):
    resume(run()[0]["debate_id"], Decision())
    assert [(e["pages"], e["status"]) for e in run(split=True)] == [("1-3", "done")]


def test_a_row_that_is_added_goes_to_the_document_of_its_pages():
    rows = [{"pages": "1", "debate": "a"}, {"pages": "2", "debate": "b"}, {"pages": "1"}, {}]
    first = {"file": "two.pdf", "pages": "1", "debate_id": "a"}
    assert rows_of(first, {"two.pdf": rows}) == [rows[0], *rows[2:]]


def test_a_file_that_is_no_longer_split_waits_again(run):
    run(split=True)
    (row,) = run(split=False)
    assert (row["status"], "2 documents" in row["error"]) == ("waiting", True)
    resume(row["debate_id"], Decision())
    assert run()[0]["status"] == "done"
