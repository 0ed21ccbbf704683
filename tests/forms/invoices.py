"""Invoices with lines, their form, and a model that reads them."""

from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed

FORM = """
lines:
  question: What was bought?
  columns:
    item: What is it?
    quantity: {question: How many?, type: number}
    price: {question: What does one cost?, type: number}
    amount: {question: What does the line come to?, type: number, rule: amount == quantity * price}
net: {question: What is the total before tax?, type: number, rule: net == sum(lines.amount)}
"""
NO_RULES = FORM.replace(", rule: amount == quantity * price", "").replace(
    ", rule: net == sum(lines.amount)", ""
)
HEADINGS = ("Item", "Qty", "Price", "Amount")
TEA, BUN = ("Green tea", "2", "3.50", "7.00"), ("Rye bun", "1", "1.20", "1.20")
JAM, OIL = ("Plum jam", "3", "4.10", "12.30"), ("Olive oil", "1", "9.90", "9.90")
LINES = [TEA, BUN, BUN, JAM, OIL]
NET = "31.60"


def page(*rows):
    lefts = (40, 260, 350, 470)
    return "".join(
        text(cell, left, 36 * number)
        for number, row in enumerate(rows, 1)
        for left, cell in zip(lefts, row, strict=False)
        if cell
    )


def ending(label, amount):
    return (label, "", "", amount)


def invoice(lines=LINES, net=NET):
    return pdf_of(page(["Harbour Stores"], HEADINGS, *lines, ending("Net", net)))


INVOICE = invoice()


def rows(lines):
    return [dict(zip(("item", "quantity", "price", "amount"), e, strict=True)) for e in lines]


def answers(lines=LINES, net=NET):
    return {"lines": rows(lines), "net": net}


def reading(first=LINES, second=None, net=NET, **by_role):
    """Later seats leave the table empty, as they are told to."""
    return believing(
        answers([], net),
        printed("invoice", "net", net, "Net"),
        blueprint={"answer": answers(first, net)},
        reader={"answer": answers(first if second is None else second, net)},
        **by_role,
    )
