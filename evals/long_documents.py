"""How time, memory and the pages sent grow with a document, against a loopback model.

It also asks each of some real long PDFs its questions. The model knows their labelled pages, so
that shows that they are taken, and nothing about how well a real model finds its answer.
"""

import argparse
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

from bdog_graph import ask_batch
from evals.checks import rows_of
from evals.measuring import keep, measure
from tests.documents import pdf_of, text
from tests.fakes.believer import printed
from tests.fakes.provider import FakeProvider
from tests.forms.test_long_documents import knowing, pages_in
from tests.support import BDOG, clean_environment


def report(pages):
    def page(number):
        rows = [
            f"Part {number}.{row} of the report, at {number * 37 + row}.50" for row in range(24)
        ]
        rows[5] = "Total 11.60" if number == pages // 2 else rows[5]
        return "".join(text(row, down=30 * place) for place, row in enumerate(rows, 1))

    return pdf_of(*map(page, range(1, pages + 1)))


def growth(pages, provider, folder):
    (file := folder / f"{pages}.pdf").write_bytes(report(pages))
    total, sent = {pages // 2: [printed("bill", "total", "11.60", "Total")]}, Counter()
    reply = knowing(total, lambda _: "11.60")
    provider.default = lambda seen: sent.update(pages_in(seen)) or reply(seen)
    environment = clean_environment(
        **provider.environment(), BDOG_HOME=str(folder / f"home{pages}")
    )
    ran = measure([*BDOG, "ask", "What is the total?", "--image", file], environment)
    assert "11.60" in ran.output
    assert len(sent) == pages
    return {
        "processor_seconds": ran.cpu_seconds,
        "peak_gb": ran.peak_gb,
        "times that the page with the answer was sent": sent.pop(pages // 2),
        "most times that any other was": max(sent.values()),
    }


def real(questions, provider, folder):
    labels = {each["question"]: each for each in rows_of(questions)}

    def reply(seen):
        label = labels[max((e for e in labels if e.strip() in seen.text), key=len)]
        fact = {
            "attribute": "answer",
            "value": re.sub(r"\s+", " ", label["answer"]),
            "source": "seen",
        }
        facts = {page: [fact | {"object": f"page {page}"}] for page in label["pages"]}
        return knowing(facts, lambda _: fact["value"])(seen)

    provider.default = reply
    os.environ |= provider.environment() | {"BDOG_HOME": str(folder / "home")}
    rows = ask_batch(questions, out=folder / "out.jsonl", concurrency=2)
    return {
        "files": len({each["file"] for each in rows}),
        **Counter(each["status"] for each in rows),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "questions", type=Path, help="JSONL, with image, question, answer and pages"
    )
    parser.add_argument("--pages", type=int, default=50, help="and then ten times as many")
    given = parser.parse_args()
    with FakeProvider(remember=False) as fake, tempfile.TemporaryDirectory() as scratch:
        figures = {n: growth(n, fake, Path(scratch)) for n in (given.pages, 10 * given.pages)}
        print(figures, flush=True)
        keep("long_documents", figures | {"real": real(given.questions, fake, Path(scratch))})
