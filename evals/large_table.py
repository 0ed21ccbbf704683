"""How a debate's processor time grows with a table's rows, and with one cell in dispute."""

import os
import tempfile
import time
from statistics import median

from bdog_graph import ask
from evals.measuring import keep
from tests.documents import pdf_of
from tests.fakes.believer import believing
from tests.fakes.provider import FakeProvider

ROWS_OF_A_PAGE, REPEATS = 100, 3
NUMBER = {"question": "How much?", "type": "number"}
FORM = {
    "lines": {
        "question": "What was bought?",
        "columns": {"item": "What?", "count": NUMBER, "amount": NUMBER},
    }
}


def document(rows):
    pages = (rows[start : start + ROWS_OF_A_PAGE] for start in range(0, len(rows), ROWS_OF_A_PAGE))
    return pdf_of(
        *(
            "".join(
                f"BT /F 6 Tf {40 + 200 * across} {780 - 7.5 * down} Td ({cell}) Tj ET\n"
                for down, row in enumerate(page)
                for across, cell in enumerate(row.values())
            )
            for page in pages
        )
    )


def seconds_for(provider, count, is_disputed):
    """Of this process and of the one that draws the PDF. Nothing is kept from run to run."""
    rows = [
        {"item": f"Part {n}x", "count": str(n % 9 + 1), "amount": f"{n + 10}.50"}
        for n in range(count)
    ]
    other = [
        row | {"amount": "7.25"} if is_disputed and n == 7 else row for n, row in enumerate(rows)
    ]
    readings = {"blueprint": {"answer": {"lines": rows}}, "reader": {"answer": {"lines": other}}}
    provider.default = believing({"lines": []}, **readings)
    with tempfile.TemporaryDirectory() as os.environ["BDOG_HOME"]:
        started = time.process_time() + os.times().children_user
        result = ask(image=document(rows), form=FORM)
        seconds = time.process_time() + os.times().children_user - started
    assert sum(bool(row["amount"].doubt) for row in result.fields["lines"].rows) == is_disputed
    return seconds


def main():
    cases = {
        "50 rows": (50, False),
        "500 rows": (500, False),
        "500 rows, one disputed": (500, True),
    }
    with FakeProvider(remember=False) as provider:
        os.environ |= provider.environment()
        provider.holds_schemas = False
        seconds_for(provider, 10, False)  # which loads the libraries
        runs = [
            {name: seconds_for(provider, *e) for name, e in cases.items()} for _ in range(REPEATS)
        ]
    few, many, disputed = cases
    figures = {name: round(median(run[name] for run in runs), 2) for name in cases}
    figures["ten times the rows"] = round(median(run[many] / run[few] for run in runs), 2)
    figures["one cell in dispute"] = round(median(run[disputed] / run[many] for run in runs), 2)
    keep("large_table", figures)


if __name__ == "__main__":
    main()
