"""The checks by themselves: `check` is given each file's true labels, and planted slips of them.

True values are worked out here from each set's known format, and never by the product's reader.
`check` cannot contradict a value that has no label. So the sets that label every printed line also
give each true line to the debate's check, with its box and with a box that is 4% off.
Each file's outcomes are kept in the given folder, so a stopped run goes on.
"""

import argparse
import csv
import json
import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import product
from pathlib import Path

from bdog_graph import check
from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_FIELDS
from bdog_graph.review.state import State
from bdog_graph.verification.text_check import check_text
from evals.measuring import keep

DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d/%b/%Y", "%d/%b/%y", "%Y/%m/%d", "%Y%m%d", "%d%m%Y")
DAY_FIRST += ("%d/%B/%Y", "%b/%d/%Y", "%m/%d/%Y")
MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%b/%d/%Y", "%b/%d/%y", "%B/%d/%Y", "%Y/%m/%d")
MONTH_FIRST += ("%b%d/%y",)


@dataclass(frozen=True)
class Label:
    name: str
    kind: str  # number, date, code or text
    text: str
    truth: object = None  # as JSON has it. None if the label is no whole value
    day_first: bool | None = None
    slip: str | None = None
    beside: str | None = None  # the label that it is printed by


def number(name, text, truth=None):
    plain = re.sub(r"[^-\d.]", "", text)
    if truth is None and re.fullmatch(r"-?\d*\.?\d+", plain):
        truth = float(plain)
    return Label(name, "number", text, truth)


def day(name, text, formats, day_first):
    for each in formats:
        try:
            read = datetime.strptime(re.sub(r"[-., /]+", "/", text.strip("() ")), each)
        except ValueError:
            continue
        if read.year > 1900:
            return Label(name, "date", text, str(read.date()), day_first)
    return Label(name, "date", text, None, day_first)


def words(name, text, kind="text"):
    return Label(name, kind, text, " ".join(text.split()))


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def receipts(folder, split):
    lines = {}
    for row in rows_of(folder / f"{split}-lines.jsonl"):
        sizes = row["size"] * 2
        lines[row["image"]] = [
            (each["text"], [side / size for side, size in zip(each["box"], sizes, strict=True)])
            for each in row["lines"]
        ]
    for row in rows_of(folder / f"{split}.csv"):
        labels = [words(name, row[name]) for name in ("company", "address")]
        labels += [day("date", row["date"], DAY_FIRST, True), number("total", row["total"])]
        yield row["image"], labels, lines[row["image"]]


def itemised(folder, split):
    for row in rows_of(folder / f"{split}.jsonl"):
        amounts = {name: row[name] for name in ("subtotal", "tax", "total", "cash")}
        amounts |= {f"price {n}": item["price"] for n, item in enumerate(row["items"])}
        labels = [number(name, a["printed"], a["value"]) for name, a in amounts.items() if a]
        labels += [words(f"item {n}", item["name"] or "") for n, item in enumerate(row["items"])]
        for place, line in enumerate(each for each in row["lines"] if each["label"]):
            amount = line["text"].replace(line["label"], "").strip()
            if re.fullmatch(r"\d{1,3}([.,]\d{3})+", amount):
                true = number(f"labelled {place}", amount, int(re.sub(r"\D", "", amount)))
                labels.append(replace(true, beside=line["label"]))
        yield row["image"], labels, [(each["text"], each["box"]) for each in row["lines"]]


def orders(folder, split):
    for row in rows_of(folder / f"{split}.csv"):
        labels = [words("advertiser", row["advertiser"]), words("number", row["number"], "code")]
        labels += [day(name, row[name], MONTH_FIRST, False) for name in ("first_day", "last_day")]
        yield row["file"], [*labels, number("gross", row["gross"])], []


def invoices(folder, _):
    for row in rows_of(folder / "labels.jsonl"):
        labels = [words("seller", row["seller"] or ""), words("number", row["number"], "code")]
        labels += [day("date", row["date"] or "", ["%Y/%m/%d"], None)]
        labels += [number(name, row[name] or "") for name in ("net", "tax", "total")]
        labels += [number(f"line {n}", e["amount"] or "") for n, e in enumerate(row["lines"])]
        yield row["image"], labels, []


SETS = {"receipts": receipts, "itemised": itemised, "orders": orders, "invoices": invoices}


def slips_of(label, chance):
    """Each is a wrong answer. Those that happen to have the true value are left out."""
    text, slips = label.text, {}
    pairs = [m.start() for m in re.finditer(r"(?=(\d)(?!\1)\d)", text)]
    if pairs:
        at = chance.choice(pairs)
        slips["swapped digits"] = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    if label.kind == "number" and label.truth:
        value = Decimal(str(label.truth))
        # Few labels are negative. A minus that is added asks the same of the check.
        slips["dropped sign" if value < 0 else "added sign"] = f"{-value:.2f}"
        moved = value.scaleb(chance.choice([-3, -2, -1, 1, 2, 3]))
        # With exactly three decimals, it could be the true value with a point for its thousands.
        decimals = -moved.normalize().as_tuple().exponent
        slips["moved point"] = f"{moved:.{2 if decimals <= 2 else max(4, decimals)}f}"
        part = re.search(r"\d[.,]?([1-9][\d.,]*)$|\d[.,]?0+([1-9][\d.,]*)$", text)
        if abs(value) >= 10 and (cut := f"{abs(value):.2f}"[1:].lstrip("0")) and float(cut):
            slips["a part"] = (part[1] or part[2]) if part and value >= 1000 else cut
    elif label.kind == "code" and len(text) > 3:
        slips["a part"] = chance.choice([text[1:], text[:-1], re.split(r"[-/.](?=\w+$)", text)[0]])
    return [
        replace(label, name=f"{label.name} {kind}", text=slip, slip=kind)
        for kind, slip in slips.items()
        if slip != text and label.kind != "text" and label.truth is not None
    ]


def outcomes_of(file, labels, lines, locale):
    chance = random.Random(file.name)
    labels = [each for each in labels if each.text.strip()]
    labels += [slip for each in labels for slip in slips_of(each, chance)]
    outcomes = []
    for start in range(0, len(labels), MAX_FIELDS):
        some, form = labels[start : start + MAX_FIELDS], {}
        for each in some:
            kind = each.kind if each.kind in ("number", "date") else "text"
            form[each.name] = {"question": "What?", "type": kind, "day_first": each.day_first}
        answers = {each.name: {"text": each.text, "label": each.beside} for each in some}
        result = check(file, form=form, answers=answers, locale=locale).model_dump(mode="json")
        for each in some:
            got = {key: result["fields"][each.name][key] for key in ("value", "check", "doubt")}
            got["is_printed"] = is_printed(got["value"], each, result)
            outcomes.append({"file": file.name} | asdict(each) | got)
    state = State.of({"header": result, "looks": result["looks"], "rounds": []})
    for (text, box), off in product(lines, (0, 0.04)):
        with suppress(ValueError):  # the box has left the picture
            at = Region.clipped(0, [side + off for side in box])
            got = check_text(state, text, is_quote=True, at=at)
            read = [note.text for note in got.findings if got.check == "contradicted"]
            outcomes.append(
                {"file": file.name, "line": text, "off": off, "check": got.check, "read": read}
            )
    return outcomes


def is_printed(value, label, result):
    """Whether a slip happens to be another whole value in what was read, by a far simpler test."""
    text = " ".join(each["text"] for look in result["looks"] for each in look["findings"])
    if label.kind != "number":
        return label.text in text.split()
    digits = f"{abs(value or 0):.2f}".replace(".", "")
    found = re.findall(r"(-?)(?:\$|RM ?|Rp\.? ?)?(\d[\d.,]*\d|\d)(-?)", text)
    return any(
        digits in (plain := re.sub(r"\D", "", figure), plain + "00")
        and bool(lead or end) == (value < 0)
        for lead, figure, end in found
    )


def figures_of(outcomes):
    lines = [each for each in outcomes if "line" in each]
    outcomes = [each for each in outcomes if "line" not in each]
    labelled = [each for each in outcomes if each["beside"]]
    outcomes = [each for each in outcomes if not each["beside"]]
    true = [each for each in outcomes if not each["slip"]]
    values = [each for each in true if each["kind"] in ("number", "date")]
    texts = [each for each in true if each["kind"] not in ("number", "date")]
    slips = [each for each in outcomes if each["slip"]]
    return {
        "files": len({each["file"] for each in outcomes}),
        "numbers and dates": len(values),
        "confirmed with no doubt": sum(not each["doubt"] for each in values),
        "confirmed with a doubt": sum(
            e["check"] == "confirmed" and bool(e["doubt"]) for e in values
        ),
        "wrong with no doubt": sum(not e["doubt"] and e["value"] != e["truth"] for e in values),
        "texts": len(texts),
        "texts confirmed": sum(not each["doubt"] for each in texts),
        "contradicted": sum(each["check"] == "contradicted" for each in true),
        "slips": dict(Counter(each["slip"] for each in slips)),
        "slips confirmed": dict(Counter(e["slip"] for e in slips if e["check"] == "confirmed")),
        "of those, with no doubt": sum(not each["doubt"] for each in slips),
        "of those, printed whole elsewhere": sum(not e["doubt"] and e["is_printed"] for e in slips),
        "true values with a label": dict(Counter(e["check"] for e in labelled if not e["slip"])),
        "slips with a label": dict(Counter(e["check"] for e in labelled if e["slip"])),
        "true lines with their box": dict(Counter(e["check"] for e in lines if not e["off"])),
        "true lines with a box 4% off": dict(Counter(e["check"] for e in lines if e["off"])),
    }


def run(name, data, split, runs, locale=None):
    kept = runs / f"{name}-{split}{f'-{locale}' if locale else ''}.jsonl"
    done = rows_of(kept) if kept.exists() else []
    for file, labels, lines in list(SETS[name](data / name, split))[len(done) :]:
        done.append(outcomes_of(data / name / file, labels, lines, locale))
        with kept.open("a", encoding="utf-8") as out:
            out.write(json.dumps(done[-1]) + "\n")
    return figures_of([each for outcomes in done for each in outcomes])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds receipts, itemised, orders and invoices")
    parser.add_argument("runs", type=Path)
    parser.add_argument("--split", choices=("tune", "report"), default="report")
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    # The invoices have no split, so they are never tuned on.
    names = [name for name in SETS if name != "invoices" or given.split == "report"]
    figures = {name: run(name, given.data, given.split, given.runs) for name in names}
    figures["itemised, id_ID"] = run("itemised", given.data, given.split, given.runs, "id_ID")
    if given.split == "report":
        keep("checks", figures)
    else:
        print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
