"""What a printed number or date means, by itself and among a document's other print."""

import random
from datetime import date
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency

from bdog_graph import BdogError
from bdog_graph.base.field import Field
from bdog_graph.base.settings import with_changes
from tests.tools.test_page_text import page

LOCALES = "en_US en_IN de_DE de_CH fr_FR es_ES it_IT pt_BR nl_NL sv_SE pl_PL tr_TR ru_RU"
NUMBER, DATE, TEXT = (Field(question="What?", type=kind) for kind in ("number", "date", "text"))


def read(field, text, *others, locale=None):
    """The value of `text` where it is printed among `others`, if that has no doubt."""
    printed = page([text], *([each] for each in others), locale=locale)
    typed = printed.typed(field, text)
    assert printed.where(text, field), "it was not found in itself"
    return "in doubt" if typed.doubt else typed.value


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1.234.567": 1234567,
        "12,34,567.50": 1234567.5,
        "1 234 567,8": 1234567.8,
        "0,750": 0.75,
        "1234.567": 1234.567,
        "１，２３４．５０": 1234.5,
        "٤٨٢٫٦٠": 482.6,
        "۱۲۵": 125,
        "१२३.५०": 123.5,
        "1.23450E+03": 1234.5,
        "1½": 1.5,
        "+5.00": 5,
        "EUR -12,50": -12.5,
        "-EUR 12,50": -12.5,
        "12,50- €": -12.5,
        "12,50 €-": -12.5,
        "$ (1,234.50)": -1234.5,
        "(1.234,50) €": -1234.5,
        "45,- €": 45,
        "12,50 zł": 12.5,
        "R$ 1.250": 1250,
        "-R 1 234,56": -1234.56,
        "US$ 5.00": 5,
        "$(1.9) million": -1_900_000,
        "$6.9MM": 6_900_000,
        "125 TEUR": 125_000,
        "T€ 135": 135_000,
        "4,1 Md€": 4_100_000_000,
        "2,9 MSEK": 2_900_000,
        "165 tkr": 165_000,
        "R$ 9,8 bi": 9_800_000_000,
        "Rp 35rb": 35_000,
        "250 MKD": 250,
        "5 mm": 5,
        "5 mi": 5,
        "4.5 M/µL": 4.5,
        "2,38 B": 2.38,
        "0,25-B": -0.25,
        "(-) 111.10": -111.1,
        "./. 77,00": -77,
        "<105.50>": -105.5,
        "-USD $100.00": -100,
        "CLP $15.990": 15990,
        "12€50": 12.5,
        "△106.60": "in doubt",
        "112.20 OD": "in doubt",
        "₹3.6 Cr": "in doubt",
        "4.3 × 10⁶": "in doubt",
        "$1,250": 1250,
        "Rp25,000": 25000,
        "¥1.200": 1200,
        "1,200円": 1200,
        "KWD 12.500": 12.5,
        "$4.5m": 4_500_000,
        "€2bn": 2_000_000_000,
        "1,5 Mio. €": 1_500_000,
        "3,2 milliards": 3_200_000_000,
        "₹2.5 crore": 25_000_000,
        "3.5万円": 35_000,
        "1.250": "in doubt",
        "1,250": "in doubt",
        "$3.459": "in doubt",
        "1.250 €": "in doubt",
        "5 m": "in doubt",
        "(45)": "in doubt",
        "10³": "in doubt",
        "45.20 CR": "in doubt",
    }.items(),
)
def test_a_number_by_itself(text, value):
    assert read(NUMBER, text) == value


@pytest.mark.parametrize(
    ("text", "others", "value"),
    [
        ("1.250", ["Summe 84,50"], 1250),
        ("1,250", ["Summe 84,50"], 1.25),
        ("1.250", ["Total $84.50"], 1.25),
        ("1,250", ["Total $84"], 1250),
        ("1.250", ["2.400.000"], 1250),
        ("1.250", ["84,50", "12.75"], "in doubt"),
        ("1.250", ["Section 1,2"], "in doubt"),
        ("25.000", ["19.45"], "in doubt"),  # that may be the time of day
        ("25.000", ["Rp 5.000", "1.00 x"], 25000),
        ("25,000", ["5,000", "Total 30,000"], "in doubt"),  # rupiah, or dinars
        ("25.000", ["5.000", "Total 30.000", "1.00 x", "2.0000"], "in doubt"),
        ("25,000", ["5,000", "Total 30,000", "Cash 1,000,000"], 25000),
        ("1,250 kg", ["Rp 25.000", "Rp 5.000,00"], 1.25),
        ("12.500", ["2.500", "Total 15.000", "KD"], "in doubt"),
        ("12.500", ["0.750", "Total 13.250"], 12.5),
        ("1.250 kg", ["2.500 kg", "3.750 kg", "12.000 kg"], "in doubt"),
        ("(45)", ["(1,200.50)"], -45),
    ],
)
def test_the_rest_of_the_document_decides(text, others, value):
    assert read(NUMBER, text, *others) == value


def test_a_bill_of_round_prices_is_likelier_to_have_no_cents():
    typed = page(["12.500"], ["2.500"], ["Total 15.000"]).typed(NUMBER, "12.500")
    assert (typed.value, typed.doubt) == (12500, "It could be 12500 or 12.5.")


def test_a_doubt_says_both_meanings():
    assert NUMBER.typed("12.500 €").doubt == "It could be 12500 or 12.5."
    assert DATE.typed("3 Mar 58").doubt == "It could be 1958-03-03 or 2058-03-03."


@pytest.mark.parametrize(
    ("field", "text", "others", "locale", "value"),
    [
        (NUMBER, "1.250", [], "de_DE", 1250),
        (NUMBER, "1.250", [], "en_US", 1.25),
        (NUMBER, "1,250", [], "fr_FR", 1.25),
        (NUMBER, "1.250", ["Total 1,234.50"], "de_DE", "in doubt"),
        (NUMBER, "54,000", ["4,000", "50,000"], "id_ID", 54000),
        (DATE, "04/06/2021", [], "en_US", date(2021, 4, 6)),
        (DATE, "04/06/2021", [], "en_GB", date(2021, 6, 4)),
        (DATE, "24-03-15", [], "sv_SE", date(2024, 3, 15)),
        (DATE, "5. listopada 2024", [], "hr_HR", date(2024, 10, 5)),
    ],
)
def test_a_locale_decides_unless_the_document_goes_against_it(field, text, others, locale, value):
    assert read(field, text, *others, locale=locale) == value


def test_a_locale_is_taken_as_people_write_it():
    for name in ("de_DE", "de-DE", "de_de", "de_DE.UTF-8"):
        assert with_changes(None, {"locale": name}).locale == "de_DE"
    with pytest.raises(BdogError, match="'German' is no locale, such as de_DE"):
        with_changes(None, {"locale": "German"})


@pytest.mark.parametrize(
    ("text", "others", "value"),
    [
        ("15 de marzo de 2024", [], date(2024, 3, 15)),
        ("1er août 2023", [], date(2023, 8, 1)),
        ("Freitag, 15. März 2024", [], date(2024, 3, 15)),
        ("15 марта 2024 г.", [], date(2024, 3, 15)),
        ("2024. március 15.", [], date(2024, 3, 15)),
        ("2024년 3월 15일", [], date(2024, 3, 15)),
        ("Mar-15-2024", [], date(2024, 3, 15)),
        ("Wed Nov 15 14:02:11 2023", [], date(2023, 11, 15)),
        ("15MAR24", [], date(2024, 3, 15)),
        ("2024-03-15T10:30:00Z", [], date(2024, 3, 15)),
        ("20240315", [], date(2024, 3, 15)),
        ("١٥/٠٣/٢٠٢٤", [], date(2024, 3, 15)),
        ("14/07/98", [], date(1998, 7, 14)),
        ("04/06/2021", [], "in doubt"),
        ("04/06/2021", ["Total $5.00"], "in doubt"),
        ("04/06/2021", ["Total £5.00"], date(2021, 6, 4)),
        ("04/06/2021", ["Due 09/30/2021"], date(2021, 4, 6)),
        ("04/06/2021", ["09/30/2021", "30/09/2021"], "in doubt"),
        ("24/03/15", ["合計 1,200円"], date(2024, 3, 15)),
        ("24-03-15", ["Total £5.00"], "in doubt"),
    ],
)
def test_a_date(text, others, value):
    assert read(DATE, text, *others) == value


@pytest.mark.parametrize("locale", LOCALES.split())
def test_what_babel_prints_is_read_back(locale):
    chance = random.Random(locale)
    for _ in range(40):
        amount = Decimal(chance.randint(-(10 ** chance.randint(1, 9)), 10**7)).scaleb(-2)
        currency, kind = (
            chance.choice(["EUR", "USD", "CHF"]),
            chance.choice(["standard", "accounting"]),
        )
        text = format_currency(amount, currency, locale=locale, format_type=kind)
        assert read(NUMBER, " ".join(text.split())) == float(amount), text
        day = date.fromordinal(chance.randint(730_000, 739_000))
        text = format_date(day, chance.choice(["short", "medium", "long", "full"]), locale)
        assert read(DATE, " ".join(text.split()), locale=locale) == day, text


@pytest.mark.parametrize(
    ("field", "printed", "slips"),
    [
        (NUMBER, "Total -$100.00", ["$100.00", "100", "-10.00", "-€100.00"]),
        (NUMBER, "1.234.567,89", ["234.567,89", "1.234", "567,89", "89", "1.234.567"]),
        (NUMBER, "4 820,50", ["820,50", "4", "4 820"]),
        (NUMBER, "Revenue 4.5 million", ["4.5", "4.5 billion"]),
        (NUMBER, "Revenue 4.5", ["4.5 million"]),
        (NUMBER, "GST (6%) 120,000", ["-6", "120"]),
        (NUMBER, "VAT 19%", ["$19", "0.19"]),
        (NUMBER, "Dose 5 mg", ["5 kg", "$5"]),
        (NUMBER, "INV-2024-0173 A4 12B 10:45 3/4", ["2024", "173", "-173", "4", "12", "45", "3"]),
        (NUMBER, "5 March 2018", ["5"]),
        (NUMBER, "1,250³", ["12503", "3"]),
        (DATE, "REF-2024-01-15-B", ["2024-01-15"]),
        (DATE, "15/01/2024", ["15/01/20", "5/01/2024"]),
        (DATE, "Mar 17 10:32 AM R6.4.18", ["2010-03-17", "2018-04-06"]),
        (NUMBER, "12€50", ["12", "50"]),
        (TEXT, "Group AB+ rated BBB-", ["AB-", "AB", "BBB+", "BBB"]),
        (TEXT, "<0.01 ng/mL", [">0.01 ng/mL", "0.01 ng/mL"]),
        (TEXT, "Flat 1/23 King St", ["Flat 12/3 King St", "Flat 123 King St"]),
        (TEXT, "Non-reactive, not detected", ["reactive", "detected"]),
        (TEXT, "DE89 3704 0044 0532 0130 00", ["DE89 3704 0044 0532 0130", "0044"]),
        (TEXT, "Müller Café", ["Muller", "Cafe"]),
        (TEXT, "No. 007", ["7", "07"]),
        (TEXT, "AB12345/7", ["12345", "AB12345", "AB1234"]),
        (TEXT, "Keep at -18 °C, take 1.5 mg", ["18 °C", "15 mg", "5 mg"]),
        (TEXT, "ann@example.org", ["example.org"]),
    ],
)
def test_a_part_of_a_value_or_another_value_is_not_printed(field, printed, slips):
    assert [slip for slip in slips if page([printed]).where(slip, field)] == []


@pytest.mark.parametrize(
    ("field", "rows", "answer", "value"),
    [
        (NUMBER, [["1.250"], ["84,50"]], "1250", 1250),
        (NUMBER, [["1.250"], ["84,50"]], "1,250", 1250),
        (NUMBER, [["1,859 €"], ["84,50"]], "1.859", 1.859),
        (NUMBER, [["TOTAL7.00"]], "7", 7),
        (NUMBER, [["2x3.50"]], "3.5", 3.5),
        (NUMBER, [["$10-$20"]], "20", 20),
        (NUMBER, [["Tax-----45.00"]], "45", 45),
        (NUMBER, [["RM 7.00 SR"]], "RM7", 7),
        (NUMBER, [["Loss", "-$", "100.00"]], "-100", -100),
        (NUMBER, [["In millions"], ["4.5"]], "4.5 million", 4_500_000),
        (DATE, [["01/18/20-01/24/20"]], "2020-01-24", date(2020, 1, 24)),
        (TEXT, [["Mail <ann@example.org>"]], "ann@example.org", None),
        (TEXT, [["Müller Café"]], "Mu\u0308ller Cafe\u0301", None),
        (TEXT, [["Invoice No A-17"]], "A-17", None),
        (TEXT, [["+44 20 7946 0958"]], "+442079460958", None),
        (TEXT, [["GB29 NWBK 6016 1331"]], "GB29NWBK60161331", "GB29NWBK60161331"),
        (TEXT, [["14 Quay Street", "Date"], ["Whitby", "Due"]], "14 Quay Street, Whitby", None),
    ],
)
def test_an_answer_may_be_written_in_another_way(field, rows, answer, value):
    printed = page(*rows)
    typed = printed.typed(field, answer)
    assert printed.where(answer, field)
    assert (typed.value, typed.doubt) == (value or answer, None)


@pytest.mark.parametrize(
    ("field", "printed", "answer"),
    [
        (NUMBER, "12.500", "12.5"),
        (NUMBER, "12.500", "12500"),
        (NUMBER, "Offset - 58.20", "58.20"),
        (NUMBER, "512.30 DR", "512.30"),
        (DATE, "04/06/2021", "2021-04-06"),
    ],
)
def test_rewriting_a_value_does_not_hide_that_its_text_has_two_meanings(field, printed, answer):
    assert "It is printed as" in page([printed]).typed(field, answer).doubt


def test_a_limit_or_a_sign_that_stands_apart_is_doubtful():
    for row in (["<5.00"], ["CR 5.00"], ["Loss", "-", "5.00"]):
        assert page(row).typed(NUMBER, "5.00").doubt, row


def test_a_poor_reading_confirms_no_number():
    found = [bool(page(["3.00"], clarity=each).where("3.00")) for each in (0.4, 0.95)]
    assert found == [False, True]


def test_no_text_makes_the_reader_fail():
    chance = random.Random(0)
    pieces = [*"0011259.,'-/: ()$€%xE+³½٤万年", "Rp", "Mar", "Mio.", "CR", "k", "2024", "000"]
    for _ in range(1500):
        line = "".join(chance.choices(pieces, k=chance.randint(1, 12))).strip() or "0"
        answer = line[chance.randint(0, 1) :].strip() or line
        for field in (NUMBER, DATE, TEXT):
            typed = page([line]).typed(field, answer)
            assert typed.value is not None or typed.doubt, line
