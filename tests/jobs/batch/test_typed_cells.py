"""What a person types into a sheet is taken or named, and never dropped in silence."""

import pytest

from bdog_graph import ask_batch
from bdog_graph.jobs.batch.spreadsheet_coercion import change_in
from tests.support import needs

CHANGES = {
    "same": [
        *(("7,5", 7.5), ("$7.50", 7.5), ("1,234.50", 1234.5), ("0.3", 0.1 + 0.2), ("WAHR", True)),
        *(("25.03.2018", "2018-03-25"), ("43164", "2018-03-05"), ("Cafe\u0301", "Café")),
    ],
    "coerced": [
        *(("7", "007"), ("1.1", "1.10"), ("1.23457E+11", "123456789012"), ("2.000", 2)),
        *(("4006381333812340", "4006381333812345"), ("1234567.891", 1234567.891234)),
        *(("04-Mar", "3-4"), ("Mar-24", "Mar 2024"), ("01-Mar", "MAR1"), ("03/04/2027", "3/4")),
        *(("05.03.2018", "2018-03-05"), ("9:05:00 PM", "9:05 pm"), ("WAHR", "true")),
        *(("CafÃ©", "Café"), ("Caf?", "Café"), ("#NAME?", "-x"), ("12.5", "$12.50")),
        *(("12:30:00.50", "12:30:00.5"), ("25:30:00", "25:30"), ("2:02:00 PM", "14:02")),
    ],
    "edited": [
        *(("40063813330", "40063813338"), ("40063813330", 40063813338), ("Nov-24", "Mar 2024")),
        *(("400638133381230", "400638133381239"), ("05-Apr", "3-4"), ("34-12", "12-34")),
        *(("8", "007"), ("7.05", 7.5), ("7.5", 7.54), ("-7", 7), ("1250", 1.25), ("", "007")),
        *(("06.03.2018", "2018-03-05"), ("FALSE", True), ("Cafe", "Café"), ("€12.50", "$12.50")),
        *(("2018-03-05 16:45", "2018-03-05 14:02"), ("2018-03-05-B9", "2018-03-05-A1")),
        *(("12:45", "12:30"), ("ACME", "Acme"), ("Mar 2025", "Mar 2024")),
    ],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_cell_is_the_same_coerced_or_edited(change):
    for cell, value in CHANGES[change]:
        is_a_day = str(value).startswith("2018") and len(value) == 10
        assert change_in(cell, value, is_csv=True, is_a_day=is_a_day) == change, (cell, value)


def copies_of(sheet):
    return list(sheet.parent.glob(f"{sheet.stem}.2*"))


@pytest.mark.parametrize(("was", "typed"), [("40063813338", "40063813330"), ("Mar 2024", "Nov-24")])
def test_a_change_that_no_spreadsheet_makes_is_taken(office, caplog, was, typed):
    office.machine = lambda *_: was
    office.run()
    office.type_in("jan/a.png", "code", typed)
    assert (office.run()["jan/a.png"]["code"], copies_of(office.out)) == (typed, [])
    assert f"Taken: jan/a.png, code is '{typed}', and was '{was}'" in caplog.text


def test_a_change_that_a_spreadsheet_may_have_made_is_named_and_can_be_confirmed(office, caplog):
    office.run()
    office.type_in("jan/a.png", "code", "10")
    assert office.run()["jan/a.png"]["code"] == "0010"
    (copy,) = copies_of(office.out)
    for said in ("code is '10', and was '0010'", "in quotation marks", copy.name):
        assert said in caplog.text
    office.type_in("jan/a.png", "code", '"10"')
    assert office.run()["jan/a.png"]["code"] == "10"


@pytest.mark.parametrize(("kind", "value"), [("number", "7.5"), ("date", "2024-03-20")])
def test_a_value_in_quotation_marks_is_confirmed(office, provider, kind, value):
    office.fields, office.questions = ["code"], {"code": {"question": "What?", "type": kind}}
    provider.default = lambda _: {"answer": {"code": value}}
    assert not office.run()["jan/a.png"]["reviewer"]
    office.type_in("jan/a.png", "code", f'"{value}"')
    row = office.run()["jan/a.png"]
    assert (row["code"], bool(row["reviewer"])) == (value, True)


@pytest.mark.parametrize("column", ["status", "reviewer", "error", "code_confidence", "debate_id"])
def test_what_is_typed_into_another_column_is_named_and_kept(office, caplog, column):
    before = office.run()
    office.type_in("jan/a.png", column, "checked by me")
    assert office.run() == before
    assert "'checked by me'" in caplog.text.partition("Not taken: ")[2]
    assert ["checked by me" in each.read_text() for each in copies_of(office.out)] == [True]


def test_a_correction_that_is_saved_during_a_run_is_taken(office, provider, caplog):
    office.run()
    office.add("c.png", 13)
    reply = provider.default
    provider.default = lambda seen: office.type_in("jan/a.png", "code", "mine") or reply(seen)
    rows = office.run(samples=2, concurrency=1)
    assert (rows["jan/a.png"]["code"], rows["c.png"]["status"]) == ("mine", "done")
    assert "Taken: jan/a.png, code is 'mine'" in caplog.text


@pytest.fixture
def workbook(office, provider):
    import openpyxl

    provider.default = {"answer": {"total": "30", "code": "007"}}
    form = {"total": {"question": "How much?", "type": "number"}, "code": "Which code?"}
    out = office.out.with_suffix(".xlsx")

    def run_after(change):
        ask_batch(office.files, form=form, out=out, method="direct")
        change((book := openpyxl.load_workbook(out)).active)
        book.save(out)
        row = ask_batch(office.files, form=form, out=out, method="direct")[0]
        return row, [openpyxl.load_workbook(each).active for each in copies_of(out)]

    return run_after


@needs("openpyxl")
def test_a_formula_with_no_result_is_named_and_kept(workbook, caplog):
    row, (copy,) = workbook(lambda sheet: sheet.cell(2, 2, "=30+1.5"))
    assert (row["total"], row["reviewer"], copy["B2"].value) == (30, None, "=30+1.5")
    assert "total is '=30+1.5', and was '30'. The workbook holds no result" in caplog.text


@needs("openpyxl")
def test_a_comment_is_named_and_kept(workbook, caplog):
    from openpyxl.comments import Comment

    _, (copy,) = workbook(lambda sheet: setattr(sheet["B2"], "comment", Comment("Ask Ann", "me")))
    assert (copy["B2"].comment.text, "'Ask Ann' at Answers!B2" in caplog.text) == ("Ask Ann", True)


@needs("openpyxl")
@pytest.mark.parametrize(("typed", "code"), [("7", "7"), (7, "007"), (8, "8")])
def test_a_workbooks_text_cell_is_what_a_person_typed(workbook, typed, code):
    row, copies = workbook(lambda sheet: sheet.cell(2, 5, typed))
    assert (row["code"], len(copies)) == (code, int(code == "007"))


@needs("openpyxl")
@pytest.mark.parametrize(("title", "place"), [("Answers", "G9"), ("About", "F2")])
def test_a_note_anywhere_in_a_workbook_is_named_and_kept(workbook, caplog, title, place):
    _, (copy,) = workbook(lambda sheet: setattr(sheet.parent[title][place], "value", "Ask Ann"))
    assert (copy.parent[title][place].value, "'Ask Ann'" in caplog.text) == ("Ask Ann", True)


def test_a_value_that_an_earlier_run_wrote_is_named_and_can_be_confirmed(office, caplog):
    office.run()
    for typed, stands in (("x", "x"), ("y", "y"), ("x", "y"), ('"x"', "x")):
        office.type_in("jan/a.png", "code", typed)
        assert office.run()["jan/a.png"]["code"] == stands
    assert "Not taken: jan/a.png, code is 'x', and was 'y'" in caplog.text
