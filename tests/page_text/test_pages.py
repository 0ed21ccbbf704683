"""A page is read as a person sees it, whatever its file holds."""

import sys
import zlib
from pathlib import Path

import pytest
from PIL import Image

from bdog_graph import BdogError, ask_batch, check
from bdog_graph.documents import read
from bdog_graph.documents.loading import load_file
from bdog_graph.documents.page_text import PageText
from tests.documents import pdf_of, text
from tests.support import needs, printed_page

pytestmark = needs("rapidocr")
CASES = Path(__file__).with_name("cases")


def rows_on(source):
    (page,) = load_file(source)
    rows = PageText(read.read_page(page)).rows
    return [" ".join(line.text for line in row) for row in rows]


@pytest.mark.parametrize(
    ("file", "rows"),
    {
        "filled-on-lines.pdf": [
            *("Name: Jane Okafor", "Street: 14 Quay Street", "Town: Whitby", "Amount: 1,234.50"),
            *("Date: 05/03/2026", "Account: GB29 NWBK 6016"),
        ],
        "scan-with-watermark.pdf": [
            *("Harbour Books LTD", "Invoice 20417", "Subtotal 19.83", "Total 23.80")
        ],
        "tight-lines.pdf": ["Payable by Quigley 12.50", "Total billed 99.00", "Shipping 4.00"],
        "superscript.pdf": ["Staff 1,250³", "Price $12⁹⁹", "Cost 84.50¹"],
        "whited-out.pdf": ["Total 720.00", "Due 26/04/2024"],
    }.items(),
)
def test_a_pdf_is_read_as_it_is_seen(file, rows):
    assert rows_on(CASES / file) == rows


def test_a_credit_notes_quantity_and_total():
    form = {name: {"question": "What?", "type": "number"} for name in ("count", "total", "slip")}
    answers = {"count": "1.250", "total": "3.742,55-", "slip": "3.742,55"}
    count, total, slip = check(
        CASES / "credit-note.pdf", form=form, answers=answers
    ).fields.values()
    assert [(e.value, e.doubt) for e in (count, total)] == [(1250, None), (-3742.55, None)]
    assert slip.check == "unchecked"


WHITE_OVER_THE_NUMBER = "1 g 108 692 100 28 re f\n"


@pytest.mark.parametrize(
    ("commands", "rows"),
    [
        (text("Total 950.00") + WHITE_OVER_THE_NUMBER + text("720.00", 110), ["Total 720.00"]),
        (text("Total 1950.00") + WHITE_OVER_THE_NUMBER + text("950.00", 121.2), ["Total 950.00"]),
        (text("Total 950.00") + WHITE_OVER_THE_NUMBER, ["Total"]),
        (text("Total") + "0 0 1 1 re W n\n" + text("950.00", 200), ["Total"]),
        (text("Total 12.50") + text("Total 12.50", 60.3), ["Total 12.50"]),
        (text("Name: ____________") + text("Ann Lee", 130, 98), ["Name: Ann Lee"]),
        (text("Stahl-") + text("handel", down=124), ["Stahl-", "handel"]),
    ],
    ids=["retyped", "shortened", "covered", "clipped", "bold", "on a line", "hyphenated"],
)
def test_text_that_is_covered_or_printed_over(commands, rows):
    assert rows_on(pdf_of(commands)) == rows


def test_a_font_that_calls_its_minus_a_space_is_not_believed():
    commands = text("Total") + text("-36.00", 300)
    assert rows_on(pdf_of(commands, font_map="1 beginbfchar <2D> <0020> endbfchar")) == [
        "Total -36.00"
    ]


def test_a_font_that_names_other_digits_than_it_draws_is_not_believed():
    swapped = "2 beginbfchar <34> <0039> <39> <0034> endbfchar"
    assert rows_on(pdf_of(text("Total") + text("482.90", 300), font_map=swapped)) == [
        "Total 482.90"
    ]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_is_read_upright_and_marked_where_it_lies(turn, tmp_path):
    lines = {(40, 40): "Harbour Cafe", (40, 300): "Total to pay", (400, 300): "689.00"}
    picture = Image.open(printed_page(tmp_path / "a.png", lines)).rotate(-turn, expand=True)
    turned = pdf_of(
        text("Harbour Cafe") + text("Total to pay", 60, 300) + text("689.00", 400, 300), rotate=turn
    )
    assert rows_on(picture) == rows_on(turned) == ["Harbour Cafe", "Total to pay 689.00"]
    (total,) = PageText(read.read_image(picture)).where("689")
    x, y = 440 / 640, 317 / 400
    where = {90: (1 - y, x), 180: (1 - x, 1 - y), 270: (y, 1 - x)}[turn]
    assert total.regions[0].centre == pytest.approx(where, abs=0.02)


def test_one_small_line_on_a_huge_blank_page_is_read(tmp_path):
    lines = {(3100, 4200): "Amount due -917.45"}
    page = Image.open(printed_page(tmp_path / "a.png", lines, size=(5000, 5000), points=26))
    (found,) = read.read_image(page)
    assert found.text == "Amount due -917.45"
    assert found.region.centre == pytest.approx((3220 / 5000, 4216 / 5000), abs=0.005)


def test_a_ruled_page_of_2280_cells_is_read_from_its_own_text_alone(monkeypatch):
    monkeypatch.setattr(read, "lines_on", lambda picture: pytest.fail("It was read by OCR."))
    cells = [(20 + 19 * x, 20 + 10 * y, 1000 + 30 * y + x) for y in range(76) for x in range(30)]
    commands = "".join(f"BT /F 4 Tf {x + 3} {y + 3} Td ({n}) Tj ET\n" for x, y, n in cells)
    # As one path, the rules could be letters' outlines, so only their pixels show what they are.
    commands += "0.3 w " + "".join(f"20 {y} m 590 {y} l " for y in range(20, 790, 10)) + "S"
    form = {"last": {"question": "What?", "type": "number"}}
    result = check(pdf_of(commands), form=form, answers={"last": "3279"})
    assert (len(result.looks[0].findings), result.fields["last"].doubt) == (2280, None)


def test_a_dynamic_form_is_refused_as_that():
    with pytest.raises(BdogError, match=r"dynamic \(XFA\) form"):
        load_file(CASES / "dynamic-form.pdf")


def test_a_pdf_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr("bdog_graph.documents.pdf.pages.MAX_PDF_SECONDS", 0.01)
    with pytest.raises(BdogError, match="too heavy to draw"):
        load_file(pdf_of(text("Total")))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux bounds a process's memory")
def test_a_pdf_of_12_million_strokes_fails_alone(provider, tmp_path):
    provider.default = {"answer": "red"}
    strokes = zlib.compress(b"0 0 m 600 800 l S\n" * 12_000_000, 1)
    (tmp_path / "b.pdf").write_bytes(pdf_of(strokes))
    for name in "ac":
        Image.new("RGB", (40, 40), "red").save(tmp_path / f"{name}.png")
    rows = ask_batch(tmp_path, "Which colour?", out=tmp_path / "sheet.csv", method="direct")
    assert [each["status"] for each in rows] == ["done", "failed", "done"]
    assert "b.pdf: the PDF is too heavy to draw" in rows[1]["error"]
