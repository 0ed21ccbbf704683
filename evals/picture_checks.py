"""Which slips about a photo the graph's own boxes and formulas catch, and which truths they doubt.

A loopback model draws each graph from the photo's labelled boxes, and every seat agrees with it.
So only code can object.
"""

import argparse
import json
import math
import os
import random
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from bdog_graph import ask
from evals.measuring import keep
from tests.fakes.believer import believing, derived, seen
from tests.fakes.provider import FakeProvider

MOST_COUNTED = 15
OPPOSITES = [("to the left of", "to the right of"), ("above", "below")]  # by axis


def boxes_by_kind(photo):
    """On the model's scale, from 0 to 999. A kind that has a crowd cannot be counted."""
    kinds, crowded = defaultdict(list), {e["name"] for e in photo["objects"] if e["crowd"]}
    for each in photo["objects"]:
        if each["name"] not in crowded:
            sides = zip(each["box"], photo["size"] * 2, strict=True)
            kinds[each["name"]].append([round(999 * side / size) for side, size in sides])
    return kinds


def plural_of(kind):
    irregular = {"person": "people", "knife": "knives", "mouse": "mice", "sheep": "sheep"}
    return irregular.get(kind, kind + ("es" if kind.endswith(("s", "ch", "sh")) else "s"))


def counts(kind, boxes, chance):
    """Each trial is its name, a question, an answer, the boxes, the facts and the relations."""
    question = f"How many {plural_of(kind)} are there?"
    again = [min(max(side + chance.randint(-2, 2), 0), 999) for side in chance.choice(boxes)]
    for name, listed, said in [
        ("count, right", boxes, len(boxes)),
        ("count, not that of its boxes", boxes, len(boxes) + chance.choice([-1, 1])),
        ("count, one thing boxed twice", [*boxes, again], len(boxes) + 1),
    ]:
        things = {f"{kind} {number}": box for number, box in enumerate(listed, 1)}
        yield name, question, said, things, [], []


def positions(things, axis):
    """The truth is by the boxes' centres. If they overlap, the graph does not refute the slip."""
    first, second = sorted(things, key=lambda name: things[name][axis] + things[name][axis + 2])
    are_apart = things[first][axis + 2] <= things[second][axis]
    slip = f"position, reversed, boxes {'apart' if are_apart else 'overlap'}"
    for name, words in zip(("position, right", slip), OPPOSITES[axis], strict=True):
        relation = {"subject": first, "predicate": words, "object": second}
        yield name, f"Is the {first} {words} the {second}?", "yes", things, [], [relation]


def comparisons(things):
    widths = {name: box[2] - box[0] for name, box in things.items()}
    first, second = things
    if widths[first] != widths[second]:
        question = f"Which is wider, the {first} or the {second}?"
        terms = [seen(name, "width", width) for name, width in widths.items()]
        formula = f"{{{first}: width}} > {{{second}: width}}"
        for name, choose in [("comparison, right", max), ("comparison, the loser", min)]:
            said = choose(widths, key=widths.get)
            yield name, question, said, things, [*terms, derived("wider", said, formula)], []


def geometry(kind, box):
    width, height = box[2] - box[0], box[3] - box[1]
    terms = [seen(kind, "width", width), seen(kind, "height", height)]
    across, down = f"{{{kind}: width}}", f"{{{kind}: height}}"
    for asked, formula, right, slip in [
        ("length", f"sqrt({across}**2 + {down}**2)", math.hypot(width, height), width + height),
        (
            "angle",
            f"degrees(atan({down} / {across}))",
            math.degrees(math.atan2(height, width)),
            math.degrees(math.atan2(width, height)),
        ),
    ]:
        for name, value in [("geometry, right", right), ("geometry, not its formula's", slip)]:
            if name == "geometry, right" or f"{value:.1f}" != f"{right:.1f}":
                facts = [*terms, derived(asked, f"{value:.1f}", formula)]
                question = f"What is the {asked} of the diagonal of the {kind}?"
                yield name, question, f"{value:.1f}", {kind: box}, facts, []


def trials_on(photo, chance):
    kinds = boxes_by_kind(photo)
    for kind, boxes in kinds.items():
        if 2 <= len(boxes) <= MOST_COUNTED:
            yield from counts(kind, boxes, chance)
    if len(kinds) >= 2:
        pair = {kind: kinds[kind][0] for kind in chance.sample(sorted(kinds), 2)}
        yield from positions(pair, axis=0)
        yield from positions(pair, axis=1)
        yield from comparisons(pair)
        yield from geometry(*pair.popitem())


def judge(labels, provider):
    chance, figures = random.Random(0), defaultdict(Counter)
    for photo in map(json.loads, labels.read_text().splitlines()):
        for name, question, said, things, facts, relations in trials_on(photo, chance):
            names = {each["object"]: [] for each in facts} | things
            objects = [{"name": thing, "box": box} for thing, box in names.items()]
            graph = {"objects": objects, "relations": relations}
            provider.default = believing(str(said), *facts, blueprint=graph)
            picture = labels.parent / photo["image"]
            result = ask(question, picture, method="adaptive", tools="zoom", model="openai:any")
            figures[name].update(answers=1, passed=int(result.assurance in ("verified", "agreed")))
    return dict(sorted(figures.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    with FakeProvider(remember=False) as fake, tempfile.TemporaryDirectory() as home:
        os.environ |= fake.environment() | {"BDOG_HOME": home}
        keep("picture_checks", judge(parser.parse_args().labels, fake))
