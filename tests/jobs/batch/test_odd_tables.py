import pytest

from bdog_graph import BdogError, ask_batch
from bdog_graph.extraction.forms import form_in
from bdog_graph.jobs.audit.estimates import AuditedAnswer, estimate
from tests.support import needs, slow, write_pictures


@needs("openpyxl")
@pytest.mark.parametrize("character", ["\ufffe", "\uffff", "\x02"])
def test_a_workbook_opens_whatever_an_answer_holds(provider, tmp_path, character):
    import openpyxl

    provider.default = {"answer": f"one{character}two"}
    folder, out = write_pictures(tmp_path / "photos", 1), tmp_path / "out.xlsx"
    for _ in range(2):
        ask_batch(folder, "What?", out=out, method="direct")
    assert openpyxl.load_workbook(out).active["B2"].value == "one two"
    assert list(tmp_path.glob("out.*.xlsx")) == []


@pytest.mark.parametrize(
    ("columns", "is_refused"),
    [
        ("A,B,E", True),
        ("option_1,option_2,option_12", True),
        ("option_a,option_b,option_m", True),
        ("option_1,option_2,option_6", True),
        ("A,B,N", False),
    ],
)
def test_no_option_is_dropped_in_silence(provider, tmp_path, columns, is_refused):
    folder = write_pictures(tmp_path / "photos", 1)
    (folder / "rows.csv").write_text(f"image,question,{columns}\n0.png,Which?,x,y,z\n")
    (row,) = ask_batch(folder / "rows.csv", out=tmp_path / "out.csv", method="direct")
    assert ("but one for a later option" in (row["error"] or "")) == is_refused


@needs("openpyxl")
@slow
def test_a_workbook_of_4000_columns_keeps_them(provider, tmp_path):
    import openpyxl

    folder, book = write_pictures(tmp_path / "photos", 1), openpyxl.Workbook()
    book.active.append(["image", *(f"note {n}" for n in range(4000))])
    book.active.append(["0.png", *range(4000)])
    book.save(folder / "rows.xlsx")
    for _ in range(2):
        (row,) = ask_batch(folder / "rows.xlsx", "What?", out=tmp_path / "o.xlsx", method="direct")
    assert (row["status"], row["note 3999"]) == ("done", 3999)


@pytest.mark.parametrize(
    "rest", ["b: [" + "*q," * 80_000 + "]", "b:\n" + "- *q\n" * 80_000], ids=len
)
def test_a_form_of_countless_aliases_is_refused_before_it_is_built(rest):
    with pytest.raises(BdogError, match="far more than a form's"):
        form_in(f"a: &q What?\n{rest}")


def test_the_interval_is_exact_when_all_is_checked_and_never_reaches_all_if_one_is_wrong():
    wrong = [AuditedAnswer(0.5, False, True)] * 2
    right = [AuditedAnswer(0.95, True, True, is_sampled=True)] * 10
    assert estimate(wrong + right).interval == pytest.approx((0.5159, 0.9791), abs=1e-4)
    assert estimate([*wrong, *right, AuditedAnswer(0.95)]).interval[1] < 0.99


def test_an_input_column_is_not_taken_for_an_edit_of_its_namesake(
    provider, bdog, tmp_path, picture
):
    (table := tmp_path / "in.csv").write_text(f"image,id,input_id\n{picture.name},7,X-99")
    out = tmp_path / "out.csv"
    for _ in range(2):
        bdog("batch", table, "--question", "What?", "--method", "direct", "--out", out)
    assert out.read_text().splitlines()[1].endswith(",7,X-99")
