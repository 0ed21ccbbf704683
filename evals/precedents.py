"""The embedded model on a form's `report` files, after learning the first few of `tune`.

DATA has tune.csv and report.csv, each beside a folder of that name. The runs are kept in the given
folder, and go on if this is run again. They share one cache of replies, which changes no answer.
"""

import argparse
import asyncio
import csv
import json
import os
import shutil
from pathlib import Path

from bdog_graph import aask
from bdog_graph.base.settings import Settings
from bdog_graph.base.values.agreement import letters_and_digits
from bdog_graph.extraction.forms import load_form
from bdog_graph.jobs.learning import own_records
from bdog_graph.jobs.scoring.judge import credit_for, label_in, page_text_of
from bdog_graph.storage.precedents import Precedents
from evals.measuring import keep, measure
from tests.support import BDOG, clean_environment

DECIDED = (0, 10, 30, 60)
TIMED = 6  # files


def bdog(home, *arguments):
    return measure([*BDOG, *arguments], clean_environment(OMP_NUM_THREADS="1", BDOG_HOME=str(home)))


def labels_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def file_of(row):
    return row.get("file") or row["image"]


def learn(home, data, form, count):
    labels = home.with_name("labels.csv")
    labels.write_text("\n".join((data / "tune.csv").read_text().splitlines()[: count + 1]))
    bdog(home, "learn", data / "tune", "--form", form, "--gold", labels)


async def outcomes(data, form, rows):
    fields, places = load_form(form), asyncio.Semaphore(4)

    async def outcome(row, records):
        async with places:
            result = await aask(image=data / file_of(row), form=form, cache=True)
            printed = page_text_of(result)
            alone = await Precedents(records).suggestions(result.question, printed.lines, None)
        labels = {name: [label_in(row[name], each, printed)] for name, each in fields.items()}
        return {
            "calls": result.usage.calls,
            "fields": {
                name: {
                    "right": credit_for(each, labels[name], "printed") == 1,
                    "passes": not each.is_doubtful(Settings().threshold),
                    "right_alone": name in alone
                    and credit_for(alone[name].answer, labels[name], "printed") == 1,
                }
                for name, each in result.fields.items()
            },
        }

    async with own_records(None) as records:
        return await asyncio.gather(*(outcome(row, records) for row in rows))


def shares(fields):
    passing = [each["right"] for each in fields if each["passes"]]
    return {
        "fields": len(fields),
        "right": sum(each["right"] for each in fields),
        "right_by_precedent_alone": sum(each["right_alone"] for each in fields),
        "passing": len(passing),
        "passing_and_right": sum(passing),
    }


def figures(found, is_known):
    def of(files):
        return shares([each for file in files for each in file["fields"].values()])

    return {
        "all": of(found),
        "known_senders": of(e for e, known in zip(found, is_known, strict=True) if known),
        "new_senders": of(e for e, known in zip(found, is_known, strict=True) if not known),
        "by_field": {n: shares([e["fields"][n] for e in found]) for n in found[0]["fields"]},
        "calls_a_file": sum(each["calls"] for each in found) / len(found),
    }


def curve(runs, data, form):
    """A sender is known if a decided file has the same value in the form's first field."""
    rows, first, points = labels_of(data / "report.csv"), next(iter(load_form(form))), {}
    for count in DECIDED:
        if not (kept := runs / f"after-{count}.json").exists():
            if count:
                learn(runs / "home", data, form, count)
            kept.write_text(json.dumps(asyncio.run(outcomes(data, form, rows))))
        senders = {letters_and_digits(e[first]) for e in labels_of(data / "tune.csv")[:count]}
        is_known = [letters_and_digits(row[first]) in senders for row in rows]
        points[count] = figures(json.loads(kept.read_text()), is_known)
    return points


def processor_seconds(runs, data, form):
    """A file, with no cache and with start-up taken off. Learning is not counted."""
    if not (kept := runs / "seconds.json").exists():
        shutil.rmtree(timed := runs / "timed", ignore_errors=True)
        (folder := timed / "files").mkdir(parents=True)
        for row in labels_of(data / "report.csv")[:TIMED]:
            shutil.copy(data / file_of(row), folder)
        learn(timed / "30", data, form, 30)
        start_up = bdog(timed / "0", "ask", "Yes?", "--method", "direct").cpu_seconds
        seconds = {
            n: bdog(
                timed / n, "batch", folder, "--form", form, "--out", timed / f"{n}.csv"
            ).cpu_seconds
            for n in ("0", "30")
        }
        kept.write_text(
            json.dumps({n: round((e - start_up) / TIMED, 1) for n, e in seconds.items()})
        )
    return json.loads(kept.read_text())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "data", "form"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    os.environ["BDOG_HOME"] = str(given.runs / "home")
    keep(
        f"precedents_{given.data.name}",
        {
            "after_deciding": curve(given.runs, given.data, given.form),
            "processor_seconds": processor_seconds(given.runs, given.data, given.form),
        },
    )
