"""What the example's object detector objects to, among the embedded model's answers about photos.

Each photo gets a question on the count of one kind of thing, and one on a kind's presence.
"""

import argparse
import json
import os
import random
import tempfile
from collections import Counter
from pathlib import Path

from bdog_graph import ask
from bdog_graph.base.findings import failed_tools
from bdog_graph.base.values.agreement import same_answer
from evals.measuring import keep
from evals.picture_checks import plural_of
from tests.support import ROOT

DETECTOR = ROOT / "examples/detector.py"
OWN = {"tools": ["zoom", f"{DETECTOR}:detect"], "verifiers": [f"{DETECTOR}:verify"]}


def questions_on(photo, kinds, chance):
    there = Counter(each["name"] for each in photo["objects"])
    crowded = {each["name"] for each in photo["objects"] if each["crowd"]}
    if countable := sorted(there.keys() - crowded):
        kind = chance.choice(countable)
        yield "count", f"How many {plural_of(kind)} are there?", str(there[kind])
    kind = chance.choice(sorted(there if there and chance.random() < 0.5 else kinds - there.keys()))
    yield "presence", f"Is there a {kind} in the image?", "yes" if kind in there else "no"


def judge(labels):
    photos = [json.loads(line) for line in labels.read_text().splitlines()]
    kinds = {each["name"] for photo in photos for each in photo["objects"]}
    chance, counts = random.Random(0), Counter()
    for photo in photos:
        for sort, question, truth in questions_on(photo, kinds, chance):
            result = ask(question, labels.parent / photo["image"], method="adaptive", **OWN)
            if failed := failed_tools(result.looks):
                raise SystemExit(f"A tool failed: {failed}")
            outcome = "right" if same_answer(result.answer or "", truth, question) else "wrong"
            counts[f"{sort}, {outcome}"] += 1
            is_objected_to = any(e.by == "verify" and e.status == "open" for e in result.objections)
            counts[f"{sort}, {outcome}, objected to"] += is_objected_to
    return dict(sorted(counts.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    with tempfile.TemporaryDirectory() as os.environ["BDOG_HOME"]:
        keep("detector", judge(parser.parse_args().labels))
