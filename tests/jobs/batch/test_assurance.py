"""A sheet shows each answer's assurance, and sheets from before it did so still work."""

import shutil
from pathlib import Path

import pytest

from bdog_graph import Decision, ask_batch, resume
from bdog_graph.jobs.batch.columns import Columns, FormColumns
from tests.formats import write_decisions
from tests.formats.write import BATCH
from tests.forms import invoices
from tests.jobs.batch.test_table_sheets import MISREAD, read, write
from tests.support import needs, write_pictures


def unpack(name, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(write_decisions.__file__).with_name(name), tmp_path)
    monkeypatch.chdir(tmp_path)


def change(path, **cells):
    first, *rest = read(Path(path))
    write(Path(path), [first | cells, *rest])


def copies(folder):
    return [each.read_text() for each in folder.glob("*.2*.csv")]


@pytest.fixture
def ask_table(provider, tmp_path):
    """Asks about a table with one picture and the given further columns."""
    folder = write_pictures(tmp_path / "photos", 1)

    def ask(columns, **asked):
        write(folder / "rows.csv", [{"image": "0.png"} | columns])
        return ask_batch(folder / "rows.csv", out=tmp_path / "out.csv", method="direct", **asked)[0]

    return ask


@pytest.fixture
def earlier_release(monkeypatch):
    """Calls a function while sheets are written without their assurance columns."""

    def call(function, *arguments, **options):
        with monkeypatch.context() as patch:
            for kind in (Columns, FormColumns):
                titles, cells = kind.titles, kind.cells

                def without(self, values, titles=titles):
                    pairs = zip(titles(self, ()), values, strict=True)
                    return [e for title, e in pairs if title not in self.assurance_titles(())]

                patch.setattr(kind, "titles", lambda s, _, f=titles, w=without: w(s, f(s, ())))
                patch.setattr(kind, "cells", lambda s, row, f=cells, w=without: w(s, f(s, row)))
            return function(*arguments, **options)

    return call


def test_a_single_question_has_it_while_it_waits_and_once_it_is_decided(ask_table):
    row = ask_table({}, question="What?", review=["verdict"])
    assert list(row)[2:4] == ["confidence", "assurance"]
    assert (row["status"], row["assurance"]) == ("waiting", "unsupported")
    resume(row["debate_id"], Decision())
    assert ask_table({}, question="What?")["assurance"] == "reviewed"


@pytest.mark.usefixtures("drawn_once")
@pytest.mark.parametrize("column", ["item", "assurance"])
def test_each_field_and_each_row_of_a_table_has_it(provider, tmp_path, monkeypatch, column):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.pdf").write_bytes(invoices.INVOICE)
    second, form = tmp_path / "out.lines.csv", invoices.NO_RULES.replace("item:", f"{column}:")
    options = {"out": tmp_path / "out.csv", "form": form, "method": "adaptive", "debate_below": 0}
    titles = column, "quantity", "price", "amount"
    monkeypatch.setattr(invoices, "rows", lambda e: [dict(zip(titles, r, strict=True)) for r in e])
    provider.default = invoices.reading([*invoices.LINES[:4], MISREAD[-1]], invoices.LINES)
    (row,) = ask_batch(folder, **options)
    fields = resume(row["debate_id"]).fields
    assert [row[f"{name}_assurance"] for name in fields] == [e.assurance for e in fields.values()]
    ours = "bdog_assurance" if column == "assurance" else "assurance"
    assert [each[ours] for each in read(second)] == [*["verified"] * 4, "disputed"]

    change(second, **{column: "Black tea"})
    assert ask_batch(folder, **options)[0]["lines"][0][column] == "Black tea"
    assert (read(second)[0][ours], copies(tmp_path)) == ("reviewed", [])
    change(second, **{ours: "ask Ann"})
    ask_batch(folder, **options)
    assert "ask Ann" in "".join(copies(tmp_path))


@pytest.mark.parametrize("release", [1, 2, 3])
def test_a_correction_in_an_older_sheet_is_taken(provider, bdog, tmp_path, monkeypatch, release):
    unpack(f"{release}.zip", tmp_path, monkeypatch)
    change("answers.csv", answer="push")
    said = bdog(*BATCH).out
    assert (said.count("Taken: "), "Not taken" in said, copies(tmp_path)) == (1, False, [])
    first, second = read(Path("answers.csv"))
    assert (first["answer"], first["assurance"], provider.count) == ("push", "reviewed", 0)
    assert (second["status"], second["reviewer"]) == ("waiting", "")
    assert second["assurance"] == resume(second["debate_id"]).standing.answers[""].assurance


@needs("rapidocr")
def test_corrections_in_an_older_form_and_table_are_taken(provider, tmp_path, monkeypatch, caplog):
    unpack("3-decisions.zip", tmp_path, monkeypatch)
    change("tables.csv", net="40")
    change("tables.lines.csv", item="White tea")
    (row,) = write_decisions.run("tables", invoices.NO_RULES)
    assert (row["net"], row["net_assurance"]) == (40, "reviewed")
    assert (row["lines"][0]["item"], "Not taken" in caplog.text) == ("White tea", False)
    assert (caplog.text.count("Taken: "), copies(tmp_path)) == (2, [])


def test_a_column_that_a_person_added_to_an_older_sheet_is_kept(
    provider, bdog, tmp_path, monkeypatch
):
    unpack("3.zip", tmp_path, monkeypatch)
    change("answers.csv", assurance="policy 12")
    assert "Not taken: other values in the column assurance" in bdog(*BATCH).out
    assert "policy 12" in "".join(copies(tmp_path))


@pytest.mark.parametrize("place", ["question", "form", "field"])
def test_a_users_column_keeps_its_name_and_its_edits(
    ask_table, earlier_release, provider, tmp_path, caplog, place
):
    name = "assurance" if place == "question" else "car_assurance"
    asked = {"question": "What?"} if place == "question" else {"form": {"car": "Which car?"}}
    columns = {} if place == "field" else {name: "AXA"}
    if place == "field":
        asked["form"][name] = "Which insurer?"
    if place != "question":
        provider.default = {"answer": {"car": "Fiat", name: "AXA"}}
    assert f"bdog_{name}" not in earlier_release(ask_table, columns, **asked)
    for typed in ("Allianz", "Generali"):  # into the older sheet, and then into today's
        change(tmp_path / "out.csv", **{name: typed})
        row = ask_table(columns, **asked)
        assert (row[name], row[f"bdog_{name}"]) == (typed, "unsupported")
        assert caplog.text.count(f"{name} is '{typed}', and was ") == 1
    assert ("Not taken" in caplog.text, copies(tmp_path)) == (False, [])


def test_an_older_sheet_that_stayed_open_decides_only_what_was_typed(office, earlier_release):
    earlier_release(office.run)
    older = office.out.read_bytes()
    office.run()
    office.out.write_bytes(older)
    office.type_in("jan/a.png", "code", "mine")
    rows = office.run()
    assert (rows["jan/a.png"]["code"], rows["jan/b.png"]["reviewer"]) == ("mine", "")


def test_a_column_of_ours_is_no_edit_of_an_input_column_that_was_deleted(ask_table, tmp_path):
    ask_table({"status": "urgent"}, question="What?")
    (row,) = read(tmp_path / "out.csv")
    del row["input_status"]
    write(tmp_path / "out.csv", [row])
    assert ask_table({"status": "urgent"}, question="What?")["input_status"] == "urgent"
