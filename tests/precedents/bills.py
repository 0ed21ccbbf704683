"""Bills of one kind from several shops, their form, and their labels."""

import csv

from tests.documents import pdf_of, text

FORM = """
shop: Who sent this bill?
address: What is their address?
account: To which account is it paid?
total: {question: What is the total?, type: number}
order: What is the order number?
"""
SHOPS = ["Harbour Books", "Linden Hardware", "Marsh Bakery", "Quay Florists", "Otter Cycles"]
STREETS = ["Mill Lane", "Dock Road", "High Street", "Fern Way"]
ACCOUNT = "NL91ABNA0417164300"


def values(number, **changes):
    """Every third has no order number."""
    return {
        "shop": SHOPS[number % 5],
        "address": f"{number + 3} {STREETS[number % 4]} {4100 + 7 * number} Eastwick",
        "account": ACCOUNT,
        "total": f"{11 + 3 * number}.{60 + number % 40}",
        "order": f"PO-{700 + 13 * number}" if number % 3 else "not shown",
    } | changes


def cash(number):
    return f"{100 + 10 * number}.00"


def rows_of(number, note="Thank you", **changes):
    own = values(number, **changes)
    street, town = own["address"].rsplit(" ", 2)[0], " ".join(own["address"].split()[-2:])
    rows = [[own["shop"]], [street], [town], ["Customer", f"C-{900 + number}"]]
    rows += [["Order", own["order"]]] * (own["order"] != "not shown")
    rows += [["Tax", f"1.{10 + number % 90}"], ["Total", own["total"]], ["Cash", cash(number)]]
    return [*rows, ["Pay to", own["account"]], [note] if type(note) is str else note]


def page(rows):
    cells = ((n, m, cell) for n, row in enumerate(rows, 1) for m, cell in enumerate(row))
    return "".join(text(cell, 40 + 170 * m, 28 * n) for n, m, cell in cells)


def bill(number, note="Thank you", *, renamed=None, **changes):
    rows = rows_of(number, note, **changes)
    return pdf_of(page([[(renamed or {}).get(cell, cell) for cell in row] for row in rows]))


def write_bills(folder, numbers):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        (folder / f"{number}.pdf").write_bytes(bill(number))
    (form := folder.parent / "form.yaml").write_text(FORM)
    return folder, form


def write_labels(path, numbers, **changes_by_file):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, ["file", *values(0)])
        table.writeheader()
        for n in numbers:
            table.writerow({"file": f"{n}.pdf"} | values(n, **changes_by_file.get(f"of_{n}", {})))
    return path


def reading_the_print(seen):
    """For a single call that is given the page text. It answers rightly."""
    number = next(n for n in range(99) if f"C-{900 + n}" in seen.text)
    return {"answer": values(number)}
