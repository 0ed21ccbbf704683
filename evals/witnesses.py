"""What the checks and witnesses let pass, and what a debate costs. It measures no model.

A loopback model answers from the labels, and slips are planted in it. Once it has slipped, every
seat that is shown the graph agrees with the slip, which is the worst that a debate can do.
Each file's outcomes are kept in the given folder, so a stopped run goes on.
"""

import argparse
import json
import os
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from bdog_graph import ask
from evals.checks import rows_of
from evals.measuring import keep
from evals.placed_labels import SETS, Placed
from evals.tariffs import TARIFFS, cost_of, parts_of
from tests.fakes.provider import FakeProvider

DEBATES = ("adaptive", "bdog")
MOST_COUNTED = 15  # things. More would not fit in the graph


@dataclass
class Belief:
    """What a model would say: its answers by path, and the facts that it draws."""

    answers: dict
    facts: list
    objects: list = field(default_factory=list)
    means: dict = field(default_factory=dict)


def fact(name, placed, of="document", **more):
    box = [round(999 * min(max(side, 0), 1)) for side in placed.box]
    item = {"object": of, "attribute": name, "value": placed.text, "source": "printed"}
    return (
        item | {"label": placed.label, "formula": "", "image": placed.page + 1, "box": box} | more
    )


def filling(values):
    """It says what a number such as 120,000 means, as the prompt asks."""
    means = {
        name: str(each.truth)
        for name, each in values.items()
        if isinstance(each.truth, int | float) and re.fullmatch(r"\D*\d{1,3}[.,]\d{3}", each.text)
    }
    shown = [fact(name, each) for name, each in values.items() if each.text != "not_shown"]
    return Belief({name: each.text for name, each in values.items()}, shown, means=means)


def adding(terms, answer):
    facts = [fact(f"amount {number}", each) for number, each in enumerate(terms, 1)]
    formula = "{document: amount 1} + {document: amount 2}"
    return Belief(
        {"": answer}, [*facts, fact("sum", Placed(answer), source="derived", formula=formula)]
    )


def counting(things, listed, answer):
    names = [f"line {number}" for number in range(1, things + 1)]
    formula = f"count({', '.join(f'{{{each}}}' for each in names[:listed])})"
    return Belief(
        {"": str(answer)},
        [fact("lines", Placed(str(answer)), source="derived", formula=formula)],
        names,
    )


def reply_of(belief, seen):
    """Just what the schema has, with all that is not this role's left empty."""

    def shaped(schema, given):
        if schema["type"] == "object":
            return {
                name: shaped(part, (given or {}).get(name))
                for name, part in schema["properties"].items()
            }
        if schema["type"] == "array":
            return [shaped(schema["items"], each) for each in given or []]
        return (
            given
            if given is not None
            else {"string": "", "integer": 1, "boolean": True}[schema["type"]]
        )

    reply = {"answer": belief.answers.get("", belief.answers)}
    if seen.role in ("blueprint", "reader"):
        reply["remarks"] = [
            {"field": n, "kind": "means", "text": e} for n, e in belief.means.items()
        ]
    if seen.role == "blueprint":
        reply["objects"] = [
            {"name": each, "action": "add"} for each in ("document", *belief.objects)
        ]
        reply["attributes"] = [each | {"action": "add"} for each in belief.facts]
    if claims := re.search(r"for each of the (\d+), in order", seen.text):
        reply["rulings"] = [True] * int(claims[1])
    return json.dumps(shaped(seen.schema, reply))


def another_row(filed, placed):
    """The nearest amount in another row that has another value."""

    def digits(each):
        return re.sub(r"\D", "", each.text).strip("0")

    if not (placed.box and placed.label and isinstance(placed.truth, int | float)):
        return None
    others = [
        (abs(each.box[1] - placed.box[1]), number, each)
        for number, each in enumerate(filed.amounts)
        if each.box
        and each.page == placed.page
        and digits(each) not in ("", digits(placed))
        and abs(each.box[1] - placed.box[1]) > (placed.box[3] - placed.box[1]) / 2
        and each.label.casefold() != placed.label.casefold()
    ]
    return min(others)[2] if others else None


def garbled(placed, chance):
    text = placed.text
    pairs = [found.start() for found in re.finditer(r"(?=(\d)(?!\1)\d)", text)]
    ways = [
        "not_shown",
        *([text.rpartition(" ")[0]] if " " in text and placed.truth == text else []),
    ]
    ways += [text[:at] + text[at + 1] + text[at] + text[at + 2 :] for at in pairs[-1:]]
    return replace(placed, text=chance.choice(ways), truth=None)


def trials_of(filed, chance):
    """Each is its kind, what is asked, the first and the second reading, and the answers judged."""
    form, true = {"form": filed.form}, filling(filed.values)
    yield "no slip", form, true, true, list(filed.values)
    rivals = {n: other for n, e in filed.values.items() if (other := another_row(filed, e))}
    if rivals:
        name = chance.choice(sorted(rivals))
        relabelled = replace(rivals[name], label=filed.values[name].label)
        slip = filling(filed.values | {name: relabelled})
        yield "every seat: another row's value under the right label", form, slip, slip, [name]
        slip = filling(filed.values | {name: rivals[name]})
        yield "every seat: another row's value under its own label", form, slip, slip, [name]
    wrong = {name: rivals.get(name) or garbled(each, chance) for name, each in filed.values.items()}
    wrong = dict(chance.sample(sorted(wrong.items()), min(2, len(wrong))))
    yield "first reading only", form, filling(filed.values | wrong), true, list(wrong)
    if len(filed.terms) == 2:
        asked = {
            "question": f"What do '{filed.terms[0].label}' and '{filed.terms[1].label}' come to?"
        }
        total = sum(Decimal(str(each.truth)) for each in filed.terms)
        off = chance.choice([-1, 1]) * Decimal(10) ** chance.randint(
            max(total.adjusted() - 3, -1), max(total.adjusted(), 0)
        )
        true, slip = (adding(filed.terms, f"{each:f}") for each in (total, total + off))
        yield "no slip: a sum", asked, true, true, [""]
        yield "every seat: a wrong sum", asked, slip, slip, [""]
    if 1 < (things := len(filed.items)) <= MOST_COUNTED:
        asked, true = {"question": "How many lines does it list?"}, counting(things, things, things)
        yield "no slip: a count", asked, true, true, [""]
        listed, answer = chance.choice(
            [(things, things - 1), (things, things + 1), (things - 1,) * 2]
        )
        slip = counting(things, listed, answer)
        yield "every seat: a miscount of listed things", asked, slip, slip, [""]


def outcomes_of(filed, number, provider):
    outcomes = []
    for kind, asked, first, second, judged in trials_of(filed, random.Random(filed.path.name)):
        # Every method fills in the form. The two debates take the other trials in turn, by file.
        for method in ("direct", *DEBATES) if kind == "no slip" else [DEBATES[number % 2]]:
            calls = []

            def reply(seen, first=first, second=second, calls=calls):
                calls.append(
                    (
                        parts_of(seen.body),
                        reply_of(second if seen.role == "reader" else first, seen),
                    )
                )
                return calls[-1][1]

            provider.default = reply
            tools = {"tools": ["read"]} if method == "direct" else {}
            result = ask(image=filed.path, method=method, model="openai:gpt-5.6", **asked, **tools)
            assert result.status == "done", result.error
            shown = result.model_dump(mode="json")["answers"]
            answers = [
                {"path": path, "truth": getattr(filed.values.get(path), "truth", None)}
                | {
                    key: shown[path][key]
                    for key in ("text", "value", "check", "confidence", "doubt")
                }
                | {"label": next((each.get("label") for each in shown[path]["grounds"]), None)}
                for path in judged
            ]
            costs = {name: round(cost_of(calls, tariff)) for name, tariff in TARIFFS.items()}
            outcomes.append(
                {"file": filed.path.name, "kind": kind, "method": method, "answers": answers}
                | {"calls": len(calls), "costs": costs}
            )
    return outcomes


def figures_of(outcomes):
    trials, costs, calls = defaultdict(lambda: Counter(answers=0)), defaultdict(Counter), Counter()
    for each in outcomes:
        kind = f"no slip, {each['method']}" if each["kind"] == "no slip" else each["kind"]
        for answer in each["answers"]:
            passes = answer["confidence"] >= 0.8
            trials[kind].update(answers=1, passed=passes, confirmed=answer["check"] == "confirmed")
            if each["kind"] == "no slip":
                is_wrong = answer["value"] not in (
                    answer["truth"],
                    " ".join(str(answer["truth"]).split()),
                )
                trials[kind].update({"passed with a wrong value": passes and is_wrong})
        if each["kind"] == "no slip":
            costs[each["method"]].update(each["costs"])
            calls.update({each["method"]: each["calls"]})
    return {
        "files": calls["direct"],
        "trials": dict(sorted(trials.items())),
        "calls": calls,
        "cost against direct": {
            method: {
                name: round(cost / costs["direct"][name], 2) for name, cost in costs[method].items()
            }
            for method in DEBATES
        },
    }


def run(name, given, provider):
    kept = given.runs / f"{name}-{given.split}.jsonl"
    done = rows_of(kept) if kept.exists() else []
    for number, filed in zip(
        range(given.limit), SETS[name](given.data / name, given.split), strict=False
    ):
        if number >= len(done):
            done.append(outcomes_of(filed, number, provider) if filed.values else [])
            with kept.open("a", encoding="utf-8") as out:
                out.write(json.dumps(done[-1]) + "\n")
    return [each for outcomes in done[: given.limit] for each in outcomes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds receipts, itemised, orders and invoices")
    parser.add_argument("runs", type=Path)
    parser.add_argument("--split", choices=("tune", "report"), default="report")
    parser.add_argument("--limit", type=int, default=100, help="files of each set")
    given = parser.parse_args()
    given.runs.mkdir(parents=True, exist_ok=True)
    # The invoices have no split, so they are never tuned on.
    names = [name for name in SETS if name != "invoices" or given.split == "report"]
    with FakeProvider(remember=False) as provider:
        os.environ |= provider.environment() | {"BDOG_HOME": str(given.runs / "home")}
        by_set = {name: run(name, given, provider) for name in names}
    by_set["all"] = [each for outcomes in by_set.values() for each in outcomes]
    figures = {name: figures_of(outcomes) for name, outcomes in by_set.items()}
    if given.split == "report":
        keep("witnesses", figures)
    else:
        print(json.dumps(figures))


if __name__ == "__main__":
    main()
