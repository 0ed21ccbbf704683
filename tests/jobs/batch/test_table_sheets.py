"""A batch whose form has a table."""

import csv
import json

import pytest

from bdog_graph import Decision, ask_batch, resume
from tests.forms.invoices import BUN, FORM, INVOICE, JAM, LINES, NO_RULES, OIL, TEA, reading, rows
from tests.forms.test_tables import VALUES
from tests.support import needs, slow

pytestmark = [slow, pytest.mark.usefixtures("drawn_once"), needs("openpyxl")]
MISREAD = [TEA, BUN, BUN, ("Olive oil", "1", "9.90", "9.80")]


@pytest.fixture
def run(provider, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.pdf").write_bytes(INVOICE)
    provider.default = reading()

    def batch(name, **options):
        options = {"form": FORM, "method": "adaptive", "debate_below": 0} | options
        return ask_batch(tmp_path / "in", out=tmp_path / name, **options)[0]

    return batch


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write(path, table, **options):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), **options)
        writer.writeheader()
        writer.writerows(table)


def copies(folder):
    return sorted(each.name.split(".", 2)[-1] for each in folder.glob("out.2*"))


def test_it_is_a_worksheet_a_second_file_or_nested(run, tmp_path, provider):
    import openpyxl

    assert [run(f"out.{e}")["lines"] for e in ("csv", "xlsx", "jsonl") * 2] == [VALUES] * 6
    assert (provider.count, copies(tmp_path)) == (2, [])
    assert json.loads((tmp_path / "out.jsonl").read_text())["lines"] == VALUES
    assert read(tmp_path / "out.csv")[0]["lines"] == "5"
    second = read(tmp_path / "out.lines.csv")
    assert [(e["file"], e["row"], e["amount"]) for e in second][3] == ("a.pdf", "4", "12.3")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert book.sheetnames == ["Answers", "lines", "About"]
    assert list(book["lines"].values)[4][:6] == ("a.pdf", 4, "Plum jam", 3, 4.1, 12.3)


def test_what_is_typed_into_the_second_file_is_a_decision(run, tmp_path, provider):
    provider.default = reading(MISREAD)
    assert run("out.csv", review=["unsure"])["status"] == "waiting"
    table = read(tmp_path / "out.lines.csv")
    table[3]["amount"] = "9,90"
    added = dict.fromkeys(table[0], "") | rows([JAM])[0] | {"row": "3.5"}
    write(tmp_path / "out.lines.csv", [*table[::-1], added], delimiter=";")
    row = run("out.csv")
    assert (row["lines"], row["corrected"], copies(tmp_path)) == (VALUES, "lines", [])
    assert run("other.jsonl")["lines"] == VALUES


def test_what_is_typed_into_the_worksheet_is_a_decision(run, tmp_path, provider):
    import openpyxl

    provider.default = reading([TEA, *LINES])
    run("out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    book["lines"].delete_rows(2)
    book.save(tmp_path / "out.xlsx")
    assert (run("out.xlsx")["lines"], copies(tmp_path)) == (VALUES, [])


def said(caplog, beginning):
    return [e.removeprefix(beginning) for e in caplog.messages if e.startswith(beginning)]


def test_the_report_names_each_change_in_a_worksheet(run, tmp_path, caplog):
    import openpyxl

    run("out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    lines = book["lines"]
    lines["C2"], lines["F5"] = "Black tea", 12.5
    lines.delete_rows(6)
    lines.append(["a.pdf", 1.5, "Salt", 1, 2, 2])
    lines.append([each.value for each in lines[3]])
    book.save(tmp_path / "out.xlsx")
    run("out.xlsx")
    assert said(caplog, "Taken: a.pdf, ") == [
        "lines[1].item is 'Black tea', and was 'Green tea'.",
        "lines has a new row 'Salt | 1 | 2 | 2'.",
        f"lines has a new row '{' | '.join(BUN)}'.",
        "lines[4].amount is '12.50', and was '12.3'.",
        "lines[5] is removed, and was 'Olive oil | 1 | 9.9 | 9.9'.",
    ]


def test_the_report_names_each_change_in_a_table_that_is_not_taken(run, tmp_path, caplog):
    run("out.csv")
    table = read(tmp_path / "out.lines.csv")
    table[0] |= {"item": "Black tea", "quantity": "2.000"}
    table[3]["amount"] = "much"
    write(tmp_path / "out.lines.csv", table)
    assert run("out.csv")["lines"] == VALUES
    cells = [each.partition(" is ")[0] for each in said(caplog, "Not taken: a.pdf, ")]
    assert cells == ["lines[1].quantity", "lines[1].item", "lines[4].amount"]


def test_what_is_typed_into_nested_rows_is_a_decision(run, tmp_path, provider):
    provider.default = reading(MISREAD)
    run("out.jsonl")
    row = json.loads((tmp_path / "out.jsonl").read_text())
    (tmp_path / "out.jsonl").write_text(json.dumps(row | {"lines": VALUES}))
    assert run("out.jsonl")["corrected"] == "lines"


@pytest.mark.parametrize("change", [{"note": "paid"}, {"amount": "much"}, {"file": "b.pdf"}])
def test_what_cannot_be_taken_is_kept_in_a_copy(run, tmp_path, change):
    run("out.csv")
    write(tmp_path / "out.lines.csv", [e | change for e in read(tmp_path / "out.lines.csv")])
    row = run("out.csv")
    assert (row["lines"], row["reviewer"], copies(tmp_path)) == (VALUES, None, ["csv", "lines.csv"])


def test_a_second_file_that_is_lost_or_reformatted_decides_nothing(run, tmp_path):
    run("out.csv")
    table = read(tmp_path / "out.lines.csv")
    write(
        tmp_path / "out.lines.csv",
        [e | {"price": e["price"].replace(".", ",") + "0"} for e in table],
    )
    assert run("out.csv")["reviewer"] is None
    (tmp_path / "out.lines.csv").unlink()
    assert (run("out.csv")["reviewer"], read(tmp_path / "out.lines.csv")) == (None, table)


def test_somebody_elses_file_of_that_name_is_not_lost(run, tmp_path):
    (tmp_path / "out.lines.csv").write_text("mine")
    run("out.csv")
    assert [each.read_text() for each in tmp_path.glob("out.2*")] == ["mine"]


@pytest.mark.parametrize("labels", ["gold.jsonl", "gold.csv"])
def test_the_audit_judges_the_table_and_each_column(run, tmp_path, provider, bdog, labels):
    provider.default = reading([TEA, BUN, BUN, JAM, (*OIL[:3], "9.80")])
    run("out.csv")
    (tmp_path / "gold.jsonl").write_text(json.dumps({"file": "a.pdf", "lines": VALUES}))
    write(tmp_path / "gold.csv", [{"file": "a.pdf", "net": "31.60"}])
    write(tmp_path / "gold.lines.csv", [{"file": "a.pdf"} | each for each in rows(LINES)])
    ran = bdog("audit", tmp_path / "out.csv", "--gold", tmp_path / labels, "--json")
    fields = json.loads(ran.out)["fields"]
    assert [fields[e]["accuracy"] for e in ("lines", "lines.item", "lines.amount")] == [0, 1, 0]


def test_an_older_copy_undoes_no_decision_and_an_edit_can_be_undone(run, tmp_path, provider):
    provider.default, second = reading(MISREAD), tmp_path / "out.lines.csv"
    waiting = run("out.csv", review=["unsure"])
    older = read(second)
    resume(waiting["debate_id"], Decision(fields={"lines": VALUES}, reviewer="Ann"))
    run("out.csv")
    write(second, older)
    assert run("out.csv")["lines"] == VALUES
    for amount in (70, 7):
        write(second, [read(second)[0] | {"amount": amount}, *read(second)[1:]])
        assert run("out.csv")["lines"][0]["amount"] == amount
    write(second, [older[0] | {"item": "Tea"}, *older[1:]])
    row = run("out.csv")
    assert (row["status"], row["lines"]) == ("waiting", VALUES)


@pytest.mark.parametrize(
    ("file", "change"), [("out.lines.csv", {"quantity": "2.000"}), ("out.csv", {"lines": "0"})]
)
def test_a_cell_that_may_be_a_correction_is_kept_in_a_copy(run, tmp_path, file, change):
    run("out.csv")
    first, *rest = read(tmp_path / file)
    write(tmp_path / file, [first | change, *rest])
    assert (run("out.csv")["reviewer"], copies(tmp_path)) == (None, ["csv", "lines.csv"])


def test_a_table_is_asked_again_if_a_columns_question_changes(run, provider):
    resume(run("out.csv", review=["verdict"])["debate_id"], Decision(reviewer="Ann"))
    renamed = run("out.csv", form=FORM.replace("item:", "goods:"))
    assert (renamed["lines"][0]["goods"], renamed["status"]) == ("Green tea", "done")
    gross = [(*each[:3], "99.00") for each in LINES]
    provider.default = reading(gross)
    row = run("out.csv", form=FORM.replace("line come to", "line come to with tax"), again=True)
    assert (row["lines"][0]["amount"], row["status"]) == (99, "waiting")
    assert run("out.csv")["lines"] == VALUES


WRONG_PRODUCT = [TEA, BUN, BUN, (*JAM[:3], "72.30"), OIL]


@pytest.mark.parametrize("way", ["sheet", "command"])
def test_correcting_one_cell_clears_no_other_doubt(run, tmp_path, provider, bdog, way):
    provider.default, second = reading(WRONG_PRODUCT), tmp_path / "out.lines.csv"

    def correct(row, column, text):
        if way == "command":
            field = f"lines[{row}].{column}"
            return bdog("correct", run("out.csv")["debate_id"], "--field", field, "--answer", text)
        table = read(second)
        table[row - 1][column] = text
        return write(second, table)

    run("out.csv")
    correct(1, "item", "Black tea")
    row = run("out.csv")
    assert (row["lines"][0]["item"], row["corrected"]) == ("Black tea", "lines")
    assert (row["doubtful"], "amount" in read(second)[3]["doubtful"]) == ("lines; net", True)
    correct(4, "amount", "12.30")
    row = run("out.csv")
    assert (row["lines"][0]["item"], row["doubtful"]) == ("Black tea", None)


def test_a_row_that_still_has_a_doubt_goes_on_waiting_with_what_was_typed(run, tmp_path, provider):
    provider.default = reading(WRONG_PRODUCT)
    run("out.csv", review=["unsure"])
    first, *rest = read(tmp_path / "out.lines.csv")
    write(tmp_path / "out.lines.csv", [first | {"item": "Black tea"}, *rest])
    row = run("out.csv")
    shown = resume(row["debate_id"]).fields["lines"]
    assert (row["status"], shown.value[0]["item"]) == ("waiting", "Black tea")
    resume(row["debate_id"], Decision())
    row = run("out.csv")
    assert (row["status"], row["corrected"], row["doubtful"]) == ("done", "lines", None)


@pytest.mark.parametrize("way", ["sheet", "review"])
def test_a_rule_that_a_correction_breaks_is_put_to_a_person(run, tmp_path, way):
    debate = run("out.csv", review=["verdict"])["debate_id"]
    if way == "review":
        resume(debate, Decision(fields={"lines[1]": None}))
    else:
        resume(debate, Decision())
        run("out.csv")
        write(tmp_path / "out.lines.csv", read(tmp_path / "out.lines.csv")[1:])
    row = run("out.csv")
    assert (row["status"], row["doubtful"], row["lines"]) == ("waiting", "net", VALUES[1:])
    assert "31.60 against 24.60, a difference of 7.00" in resume(debate).fields["net"].doubt
    assert resume(debate, Decision()).status == "done"
    row = run("out.csv")
    assert (row["status"], row["doubtful"], row["lines"]) == ("done", None, VALUES[1:])


def test_a_rule_that_a_correction_mends_no_longer_fails(run, provider, bdog):
    provider.default = reading(WRONG_PRODUCT)
    debate = run("out.csv", review=["unsure"])["debate_id"]
    assert "fails" in bdog("show", debate).out
    fields = resume(debate, Decision(fields={"lines[4].amount": "12.30"})).fields
    cells = [cell for row in fields["lines"].rows for cell in row.values()]
    said = [(e.doubt, [w.says for w in e.witnesses]) for e in (*fields.values(), *cells)]
    assert "fails" not in str(said)


def test_a_missing_row_stays_in_doubt_through_corrections_of_others(run, tmp_path, provider):
    provider.default, second = reading([TEA, BUN, BUN, OIL]), tmp_path / "out.lines.csv"
    run("out.csv", form=NO_RULES)
    for item in ("Black tea", "White tea"):
        write(second, [read(second)[0] | {"item": item}, *read(second)[1:]])
        row = run("out.csv", form=NO_RULES)
        assert (row["lines"][0]["item"], row["doubtful"]) == (item, "lines")


def test_removing_a_row_does_not_answer_the_doubt_that_another_is_missing(run, tmp_path, provider):
    provider.default, second = reading([TEA, TEA, BUN, BUN, OIL]), tmp_path / "out.lines.csv"
    run("out.csv", form=NO_RULES)
    write(second, read(second)[1:])
    assert run("out.csv", form=NO_RULES)["doubtful"] == "lines"


def test_a_typed_value_never_passes_for_the_machines(run, tmp_path, bdog):
    second = tmp_path / "out.lines.csv"
    run("out.csv", review=["unsure"])
    write(second, [read(second)[0] | {"amount": "70"}, *read(second)[1:]])
    resume(run("out.csv")["debate_id"], Decision(fields={"lines[1].amount": "80"}))
    resume(run("out.csv")["debate_id"], Decision())
    assert "Deleted 1 debate" in bdog("prune", "--older-than", "0.001s").err
    row = run("out.csv", form=FORM.replace("amount", "cost"))
    assert (row["status"], row["lines"][0]["cost"]) == ("waiting", 80)
    assert "lines" not in resume(row["debate_id"]).machine


def test_a_column_that_comes_back_does_not_bring_back_a_corrected_value(run, tmp_path):
    resume(run("out.csv", form=NO_RULES, review=["verdict"])["debate_id"], Decision())
    fewer = NO_RULES.replace("    item: What is it?\n", "")
    second = tmp_path / "out.lines.csv"
    run("out.csv", form=fewer)
    write(second, [read(second)[0] | {"amount": "70"}, *read(second)[1:]])
    assert run("out.csv", form=fewer)["status"] == "done"
    assert run("out.csv", form=NO_RULES)["status"] == "waiting"


def test_a_new_rule_that_approved_values_break_is_put_to_a_person(run):
    resume(run("out.csv", form=NO_RULES, review=["verdict"])["debate_id"], Decision())
    stricter = NO_RULES.replace("before tax?,", "before tax?, rule: net > 100,")
    row = run("out.csv", form=stricter)
    assert (row["status"], row["doubtful"]) == ("waiting", "net")
    resume(row["debate_id"], Decision())
    assert run("out.csv", form=stricter)["status"] == "done"


@pytest.mark.parametrize("change", [{"doubtful": "ask Ann"}, {"confidence": "ask Ann"}, None])
def test_a_note_in_the_second_file_is_kept(run, tmp_path, change):
    run("out.csv")
    first, *rest = read(second := tmp_path / "out.lines.csv")
    write(second, [first | (change or {"item": "ask Ann"}), *rest])
    if change is None:
        (tmp_path / "out.csv").unlink()
    run("out.csv")
    assert "ask Ann" in "".join(each.read_text() for each in tmp_path.glob("out.2*"))
