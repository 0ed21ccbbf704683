"""Each file's true values with their places and labels, as a faultless model would give them.

They come from the data sets' own boxes, or from a PDF's own text. The product's reader has no part.
"""

import re
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import lru_cache

import pypdfium2

from evals.checks import DAY_FIRST, MONTH_FIRST, day, number, rows_of

AMOUNT = re.compile(r"(?<![\w.,/:-])-?\d{1,3}(?:[.,]?\d{3})*[.,]\d{2,3}(?![\w/%]|[.,]\d)")
WORDS = re.compile(r"[^\W\d_]{3,}")


@dataclass(frozen=True)
class Placed:
    text: str
    page: int = 0
    box: tuple = ()  # in fractions
    label: str = ""
    truth: object = None


@dataclass
class Filed:
    path: object
    form: dict
    values: dict  # by field. One whose label is missing or is no whole value is left out
    amounts: list  # all that are printed, for a slip to take one from another row
    items: list = field(default_factory=list)  # the names of the things that it lists
    terms: list = field(default_factory=list)  # two amounts with labels, for a sum

    def __post_init__(self):
        self.values = {n: e for n, e in self.values.items() if e and e.text and e.truth is not None}
        self.form = {name: dict(self.form[name]) for name in self.values}
        for each in self.form.values():
            if not set(re.findall(r"[a-z_]+", each.get("rule", ""))) <= self.form.keys():
                del each["rule"]


def asks(question, kind="text", **more):
    return {"question": question, "type": kind, **more}


def last_words(text):
    """A model gives the words next to the value, and not all of a long row."""
    text = re.split(r"\s{3,}|\d[\d.,/:-]{3,}\s", text.rstrip() + " ")
    words = next((each for each in reversed(text) if each.strip(" :$€")), "").split()[-4:]
    label = " ".join(words).strip(" :$€=")
    return label if WORDS.search(label) else ""


def in_lines(lines, pattern, page=0, may_be_over=False):
    """Every place of that pattern, with the words before it in its row or else just over it."""
    for text, box in lines:
        for found in re.finditer(pattern, text):
            left, top, right, bottom = box
            middle, height = (top + bottom) / 2, bottom - top
            row = [e for e in lines if abs((e[1][1] + e[1][3]) / 2 - middle) < height / 2]
            row = sorted((e for e in row if e[1][2] <= left + 0.01), key=lambda each: -each[1][0])
            near = [words for words, _ in row]
            over = [
                words
                for words, at in lines
                if may_be_over
                and at[0] < right
                and left < at[2]
                and 0 < middle - at[3] < 2 * height
            ]
            labels = map(last_words, [text[: found.start()], *near[:1], *over[-1:], *near[1:]])
            yield Placed(found[0], page, tuple(box), next(filter(None, labels), ""))


def in_pdf(path, pattern):
    for page, lines in enumerate(lines_of(path)):
        yield from in_lines(lines, pattern, page, may_be_over=True)


@lru_cache(1)
def lines_of(path):
    """Each page's runs of text, with their boxes. A run ends at a gap as wide as a line is high."""
    pages = []
    with closing(pypdfium2.PdfDocument(path)) as document:
        for page in document:
            text, runs = page.get_textpage(), []
            width, height = page.get_size()
            for index in range(0 if page.get_rotation() else text.count_chars()):
                left, bottom, right, top = text.get_charbox(index, loose=True)
                character = chr(pypdfium2.raw.FPDFText_GetUnicode(text, index))
                if character.isspace():
                    runs[-1:] = [[f"{words} ", box] for words, box in runs[-1:]]
                    continue
                last, size = runs[-1][1] if runs else None, top - bottom
                if (
                    last
                    and abs(last[1] - bottom) < size / 2
                    and -size < left - last[2] < 0.8 * size
                ):
                    runs[-1] = [runs[-1][0] + character, (last[0], last[1], right, last[3])]
                else:
                    runs.append([character, (left, bottom, right, top)])
            pages.append(
                [
                    (
                        " ".join(words.split()),
                        (a / width, 1 - d / height, c / width, 1 - b / height),
                    )
                    for words, (a, b, c, d) in runs
                ]
            )
    return pages


def exactly(*texts):
    return r"(?<![\w.,-])(?:" + "|".join(map(re.escape, texts)) + r")(?![\w]|[.,]\d)"


def best(places, wanted, truth, otherwise=None):
    """Of several places, a model points at one whose label is about the question."""
    places = sorted(
        places, key=lambda each: (not re.search(wanted, each.label, re.I), not each.label)
    )
    found = places[0] if places else otherwise and Placed(otherwise)
    return found and replace(found, truth=truth)


def receipts(folder, split):
    form = {
        "company": asks("Which company issued this receipt?"),
        "date": asks("What is the date of this receipt?", "date", day_first=True),
        "address": asks("What is the address of the company?"),
        "total": asks("What is the total amount?", "number"),
    }
    pages = {row["image"]: row for row in rows_of(folder / f"{split}-lines.jsonl")}
    for row in rows_of(folder / f"{split}.csv"):
        page = pages[row["image"]]
        lines = [
            (
                each["text"],
                [side / size for side, size in zip(each["box"], page["size"] * 2, strict=True)],
            )
            for each in page["lines"]
        ]
        values = {name: Placed(row[name], truth=row[name]) for name in ("company", "address")}
        for name, wanted, truth in (
            ("date", "date", day("", row["date"], DAY_FIRST, True).truth),
            ("total", r"(?<!sub)(?<!sub )total", number("", row["total"]).truth),
        ):
            places = in_lines(lines, exactly(row[name])) if row[name] else []
            values[name] = best(places, wanted, truth, row[name])
        yield Filed(folder / row["image"], form, values, list(in_lines(lines, AMOUNT)))


def itemised(folder, split):
    wanted = {
        "subtotal": "sub",
        "tax": "tax|pb|pajak|ppn",
        "total": "^(?!sub).*total",
        "cash": "cash|tunai",
    }
    form = {name: asks(f"How much is the {name}?", "number") for name in wanted}
    for row in rows_of(folder / f"{split}.jsonl"):
        lines = [(each["text"], each["box"]) for each in row["lines"]]
        values = {
            name: best(
                in_lines(lines, exactly(e["printed"])), wanted[name], e["value"], e["printed"]
            )
            for name in form
            if (e := row[name])
        }
        items = [each for each in row["items"] if each["name"]]
        terms = [
            best(
                in_lines(lines, exactly(e["price"]["printed"])),
                re.escape(e["name"][-8:]),
                e["price"]["value"],
            )
            for e in items
            if e["price"]
        ]
        terms = [each for each in terms if each and each.truth][:2]
        amounts, names = list(in_lines(lines, AMOUNT)), [each["name"] for each in items]
        yield Filed(folder / row["image"], form, values, amounts, names, terms)


def orders(folder, split):
    form = {
        "advertiser": asks("Who is the advertiser?"),
        "number": asks("What is the contract, order or invoice number?"),
        "gross": asks("What is the gross total?", "number"),
        "first_day": asks("On what day does the flight begin?", "date", day_first=False),
        "last_day": asks("On what day does the flight end?", "date", day_first=False),
    }
    wanted = {"advertiser": "advert", "number": "contract|order|invoice", "gross": "gross|total"}
    for row in rows_of(folder / f"{split}.csv"):
        path, truths = folder / row["file"], {"gross": number("", row["gross"]).truth}
        truths |= {n: day(n, row[n], MONTH_FIRST, False).truth for n in ("first_day", "last_day")}
        values = {
            name: best(
                in_pdf(path, exactly(text)),
                wanted.get(name, "flight|dates"),
                truths.get(name, text),
                text,
            )
            for name in form
            if (text := row[name])
        }
        yield Filed(path, form, values, list(in_pdf(path, AMOUNT)))


def invoices(folder, _):
    """Their labels are plain values. One that is printed in none of the usual ways is left out."""
    form = {
        "seller": asks("Who is the seller?"),
        "number": asks("What is the invoice's number?"),
        "date": asks("On what day was it issued?", "date"),
        "net": asks("What is the total before tax?", "number"),
        "tax": asks("How much is the tax?", "number"),
        "total": asks("What is the total with tax?", "number", rule="total == net + tax"),
    }
    wanted = {
        "net": "netto|summe|net|HT",
        "tax": "steuer|tax|TVA|mwst",
        "total": "brutto|total|gesamt",
    }
    for row in rows_of(folder / "labels.jsonl"):
        path, ways = folder / row["image"], {}
        for name in (each for each in form if row[each]):
            text = row[name].split("\n")[-1].strip()
            ways[name] = [text], text
            if name == "date":
                days = ("%d.%m.%Y", "%d/%m/%Y", "%Y-%m-%d", "%m/%d/%Y", "%d.%m.%y")
                ways[name] = [date.fromisoformat(text).strftime(each) for each in days], text
            elif name in wanted:
                plain = [f"{Decimal(text):{grouping}.2f}" for grouping in (",", "")]
                swapped = [each.translate(str.maketrans(",.", ".,")) for each in plain]
                ways[name] = [*plain, *swapped, swapped[0].replace(".", " ")], float(text)
        values = {
            name: best(
                in_pdf(path, exactly(*texts)),
                wanted.get(name, "rechnung|invoice|datum|date"),
                truth,
            )
            for name, (texts, truth) in ways.items()
        }
        terms = list(filter(None, (values.get("net"), values.get("tax"))))
        names = [each["name"] or "a line" for each in row["lines"]]
        yield Filed(path, form, values, list(in_pdf(path, AMOUNT)), names, terms)


SETS = {"receipts": receipts, "itemised": itemised, "orders": orders, "invoices": invoices}
