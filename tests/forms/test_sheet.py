import csv
from datetime import date, datetime

import pytest

from bdog_graph import Decision, ask_batch, resume
from tests.documents import tiff_of
from tests.forms.filling import ANSWERS, FORM, filling
from tests.forms.test_filling import RECEIPT
from tests.support import needs


@pytest.fixture
def folder(provider, tmp_path):
    provider.default = filling(ANSWERS | {"seller": "=Moonlight"})
    (folder := tmp_path / "scans").mkdir()
    (folder / "a #1.pdf").write_bytes(RECEIPT)
    (folder / "notes.docx").write_text("no picture")
    (tmp_path / "form.yaml").write_text(FORM)
    return folder


@needs("openpyxl")
def test_a_workbook_is_typed_marked_and_linked(folder, tmp_path, bdog, provider):
    import openpyxl

    out = tmp_path / "sheet.xlsx"
    command = [
        "batch",
        folder,
        "--form",
        tmp_path / "form.yaml",
        "--out",
        out,
        "--review",
        "unsure",
    ]

    def row():
        header, cells = openpyxl.load_workbook(out)["Answers"].rows
        return {title.value: cell for title, cell in zip(header, cells, strict=True)}

    assert "notes.docx" in bdog(*command).out
    cells = row()
    assert list(cells)[:5] == ["file", "seller", "seller_confidence", "seller_assurance", "date"]
    shown = [cells[n].value for n in ("seller", "date", "total", "signed", "not_shown", "doubtful")]
    assert shown == ["=Moonlight", datetime(2018, 3, 5), 7, None, "signed", "seller"]
    assert (cells["seller"].data_type, cells["file"].hyperlink.target) == (
        "s",
        "scans/a%20%231.pdf",
    )
    doubtful = cells["seller"].fill.fgColor.rgb
    assert (cells["status"].value, doubtful != cells["date"].fill.fgColor.rgb) == ("waiting", True)

    resume(cells["debate_id"].value, Decision(fields={"seller": "Harbour Books"}))
    bdog(*command)
    cells = row()
    assert [cells[n].value for n in ("seller", "seller_confidence", "corrected", "doubtful")] == [
        *("Harbour Books", None, "seller", None)
    ]
    assert cells["seller"].fill.fgColor.rgb not in (doubtful, cells["date"].fill.fgColor.rgb)
    about = list(openpyxl.load_workbook(out)["About"].values)
    assert about[1] == ("seller", "Which company issued this receipt?", "text", None, 1, 0, 0, 0, 1)
    assert (provider.count, len(list(tmp_path.glob("sheet*")))) == (5, 1)


@needs("openpyxl")
def test_a_workbook_with_a_worksheet_of_the_users_is_kept(folder, tmp_path):
    import openpyxl

    ask_batch(folder, form=FORM, out=(out := tmp_path / "sheet.xlsx"))
    book = openpyxl.load_workbook(out)
    book.create_sheet("Notes")
    book.save(out)
    ask_batch(folder, form=FORM, out=out)
    (copy,) = tmp_path.glob("sheet.*.xlsx")
    assert "Notes" in openpyxl.load_workbook(copy)


@pytest.mark.parametrize("edit", [(",7.0,", ",8.0,"), (",7.0,", ",,"), ("Moonlight", "MoonLight")])
def test_python_gets_the_same_batch_and_an_edit_is_taken(folder, tmp_path, bdog, provider, edit):
    out = tmp_path / "sheet.csv"
    (row,) = ask_batch(folder, form=FORM, out=out)
    assert (row["date"], row["total"], row["total_confidence"]) == (date(2018, 3, 5), 7, 0.95)
    command = ["batch", folder, "--form", tmp_path / "form.yaml", "--out", out]
    assert "1 of 5 fields in doubt" in bdog(*command).out
    assert (provider.count, len(list(tmp_path.glob("sheet*")))) == (5, 1)
    out.write_text(out.read_text("utf-8").replace(*edit), "utf-8")
    assert "Taken: " in bdog(*command).out
    assert "Taken: " not in bdog(*command).out
    (now,) = ask_batch(folder, form=FORM, out=out)
    assert now["reviewer"]
    assert str(now["total"]) + now["seller"] != str(row["total"]) + row["seller"]
    assert (provider.count, len(list(tmp_path.glob("sheet*")))) == (5, 1)


def test_a_repeated_question_is_a_form_and_a_name_of_ours_gives_way(provider, tmp_path, bdog):
    (tmp_path / "a.tiff").write_bytes(tiff_of("red", "blue"))
    (table := tmp_path / "rows.csv").write_text("image,site\na.tiff,north\n")
    provider.default = filling({"field_1": "red", "field_2": "open"})
    asked = ["--question", "Colour?", "--question", "Status", "--method", "direct"]
    bdog("batch", table, *asked, "--out", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row[n] for n in ("Colour?", "field_Status", "status", "site")] == [
        *("red", "open", "done", "north")
    ]
