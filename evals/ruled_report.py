"""Processor time and memory for one question about a ruled 20-page report that has its own text.

Today's code and an earlier checkout take turns, so that a noisy machine slows both alike. The model
is a fake that answers at once. Memory is that of all the command's processes together, on Linux.
"""

import argparse
import os
import random
import statistics
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from evals.measuring import keep, measure
from tests.documents import pdf_of
from tests.fakes.provider import FakeProvider
from tests.support import BDOG, ROOT, clean_environment

PAGES, ROWS, TURNS = 20, 24, 3
WORDS = "the harbour trust paid for new berths and repairs while income from freight rose again"


def page_of(chance):
    def line(words, left, up, points=10):
        return f"BT /F {points} Tf {left} {up} Td ({words}) Tj ET\n"

    commands = line(f"Annual report, part {chance.randint(1, 99)}", 50, 750, 16)
    for up in range(720, 560, -14):
        commands += line(" ".join(chance.choices(WORDS.split(), k=16)), 50, up)
    for up in range(520, 520 - 20 * ROWS, -20):
        commands += line(" ".join(chance.choices(WORDS.split(), k=3)), 55, up)
        for left in range(250, 550, 100):
            commands += line(f"{chance.uniform(0, 99999):,.2f}", left + 5, up)
        commands += "".join(f"{left} {up - 6} 100 20 re S\n" for left in range(250, 550, 100))
        commands += f"50 {up - 6} 200 20 re S\n"
    return commands


def bytes_under(ancestor):
    """The memory of its children and of theirs."""
    parents, pages = {}, {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # a process may end while it is being looked at
            parts, process = status.read_text().rpartition(")")[2].split(), int(status.parent.name)
            parents[process], pages[process] = int(parts[1]), int(parts[21])
    ours = (each for each in pages if ancestor in (parents[each], parents.get(parents[each])))
    return sum(pages[each] for each in ours) * os.sysconf("SC_PAGE_SIZE")


def ask(code, report, provider):
    """With its own folder for debates, so that nothing that was read before is used again."""
    peak, ended = [0], threading.Event()

    def watch():
        while not ended.wait(0.05):
            peak[0] = max(peak[0], bytes_under(os.getpid()))

    threading.Thread(target=watch).start()
    with tempfile.TemporaryDirectory() as home:
        environment = clean_environment(BDOG_HOME=home, PYTHONPATH=str(code), PYTHONSAFEPATH="1")
        command = [*BDOG, "ask", "What was paid?", "--image", report, "--json"]
        try:
            measured = measure(command, environment | provider.environment())
        finally:
            ended.set()
    assert measured.output.count('"tool": "read"') == PAGES
    assert '"error": "' not in measured.output
    return measured.cpu_seconds, round(max(peak[0] / 1e9, measured.peak_gb), 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a checkout of the last release")
    codes = {"earlier": parser.parse_args().earlier.resolve(), "today": ROOT}
    chance, runs = random.Random(0), {name: [] for name in codes}
    with tempfile.TemporaryDirectory() as folder, FakeProvider(remember=False) as provider:
        report = Path(folder) / "report.pdf"
        report.write_bytes(pdf_of(*(page_of(chance) for _ in range(PAGES))))
        for _ in range(TURNS):
            for name, code in codes.items():
                runs[name].append(ask(code, report, provider))
    ratios = [new[0] / old[0] for old, new in zip(runs["earlier"], runs["today"], strict=True)]
    figures = {
        name: {"cpu_seconds": [cpu for cpu, _ in some], "peak_gb": max(gb for _, gb in some)}
        for name, some in runs.items()
    }
    keep("ruled_report", figures | {"cpu_ratio": round(statistics.median(ratios), 3)})


if __name__ == "__main__":
    main()
