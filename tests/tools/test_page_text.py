import pytest

from bdog_graph.base.findings import Finding
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.labelled import mentions
from bdog_graph.documents.page_text import PageText
from bdog_graph.verification.contradiction import look_alike


def page(*rows, locale=None, clarity=None):
    return PageText(
        [
            Finding(
                text=text,
                clarity=clarity,
                region=Region(box=[x / 8, y / 12, (x + 0.9) / 8, (y + 0.8) / 12]),
            )
            for y, row in enumerate(rows)
            for x, text in enumerate(row)
            if text
        ][::-1],
        locale,
    )


RECEIPT = page(
    ["HARBOUR BOOK"],
    ["CO. (M) LTD"],
    ["27/05/20188:07 PM", "Tel 03-5541"],
    ["Q3", "51 258", "-0.02"],
    ["TOTAL", "RM7.00"],
)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("7", "RM7.00"),
        ("51,258", "51 258"),
        ("27 May 2018", "27/05/2018"),
        ("Harbour Book Co (M)", "HARBOUR BOOK CO. (M)"),
        ("total", "TOTAL"),
    ],
)
def test_a_text_is_found_however_it_is_written(text, printed):
    assert [span.text for span in RECEIPT.where(text)] == [printed]


@pytest.mark.parametrize("text", ["27", "5541", "3", "258", "0.02", "700", "Harb", "tal", "", "?"])
def test_a_part_of_a_word_or_a_number_is_not_printed(text):
    assert RECEIPT.where(text) == []


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("700", "RM7.00"),
        ("27/05/2019", "27/05/2018"),
        ("Harbor Book", "HARBOUR BOOK"),
        ("9.15", None),
    ],
)
def test_a_misreading_leads_to_what_is_printed(text, meant):
    assert getattr(look_alike(text, RECEIPT), "text", None) == meant


def test_a_label_leads_along_its_row_or_else_up_its_column():
    chart = page(["", "55"], ["30", "", "20", "10", "5", "1"], ["Apples", "Pears", *"VWXY"])
    for printed, question, found in (
        (RECEIPT, "What is the total?", [("TOTAL", ["RM7.00"])]),
        (chart, "How many pears?", [("Pears", ["55"])]),
        (chart, "What is it?", []),
        (page(["Aug", "Sep"], ["4", "9"]), "How many in September?", [("Sep", ["9"])]),
    ):
        assert [
            (m.label.text, [e.text for e in m.in_line]) for m in mentions(question, printed)
        ] == found
