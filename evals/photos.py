"""Whether the objects that the embedded model's grounds name in photos are there, and their boxes.

The labels name only some kinds of object, so a ground that names another kind cannot be judged.
"""

import argparse
import asyncio
import json
import os
import tempfile
from collections import Counter
from pathlib import Path

from bdog_graph import aask
from bdog_graph.base.values.reading import plain_words
from evals.measuring import keep

QUESTION = "What is the most prominent object?"
PEOPLE = ("man", "woman", "boy", "girl", "child", "player", "skier", "surfer")  # "person" to COCO


def kinds_named(text, kinds):
    words = f" {plain_words(text)} "
    named = {kind for kind in (*kinds, *PEOPLE) if f" {kind} " in words or f" {kind}s " in words}
    return {"person" if kind in PEOPLE else kind for kind in named}


async def judge(labels):
    photos = [json.loads(line) for line in labels.read_text().splitlines()]
    kinds = {each["name"] for photo in photos for each in photo["objects"]}
    objects, boxes = Counter(), 0
    for photo in photos:
        result = await aask(QUESTION, labels.parent / photo["image"], seed=0)
        there = {each["name"] for each in photo["objects"]}
        for ground in result.grounds:
            named = kinds_named(ground.fact.rpartition(" = ")[2], kinds)
            objects["borne_out" if named & there else "not_there" if named else "not_judged"] += 1
            boxes += len(ground.regions)
    return {"photos": len(photos), "named_objects": dict(objects), "boxes": boxes}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    with tempfile.TemporaryDirectory() as os.environ["BDOG_HOME"]:
        keep("photos", asyncio.run(judge(parser.parse_args().labels)))
