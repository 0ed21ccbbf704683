"""What `check` makes of the true answers to real JSON Schemas, and of slips planted in them.

A value is printed as given if the page text has it anywhere. Many others are paraphrased.
"""

import argparse
import json
import random
import re
from collections import Counter
from copy import deepcopy
from functools import cache
from pathlib import Path
from unittest.mock import patch

from bdog_graph import check, checking
from bdog_graph.base.findings import findings_of
from bdog_graph.base.tables import spread, spread_form
from bdog_graph.documents import loading, tools
from bdog_graph.documents.page_text import PageText
from bdog_graph.documents.table_on_page import is_printed_as_given
from evals.measuring import keep

MOST_SLIPS = 60  # of one file


def leaves(data, place=()):
    if isinstance(data, dict | list):
        for key, each in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(each, (*place, key))
    elif data is not None and not isinstance(data, bool):
        yield place, data


def slipped(value, chance):
    """With one digit changed, or else with two neighbouring letters swapped."""
    text = str(value)
    if digits := [each.start() for each in re.finditer(r"[1-9]", text)]:
        at = chance.choice(digits)
        other = chance.choice([each for each in "123456789" if each != text[at]])
        return type(value)(text[:at] + other + text[at + 1 :])
    pairs = [each.start() for each in re.finditer(r"(?i)(?=([a-z])(?!\1)[a-z])", text)]
    at = chance.choice(pairs)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def cells_of(result):
    form, answers = spread_form(result.question.form, result.answers), spread(result.answers)
    is_a_value = {p: not (e.columns or (e.shape.role == "index")) for p, e in form.items()}
    return {p: (form[p], e) for p, e in answers.items() if is_a_value[p] and e.text is not None}


def figures_of(file, schema, gold, shows):
    result, counts = check(file, form=schema, answers=gold), Counter()
    page, cells, printed = PageText(findings_of(result.looks, "read")), cells_of(result), set()
    for path, (field, answer) in cells.items():
        is_printed = is_printed_as_given(field) and bool(page.where(answer.text, field))
        printed |= {answer.text} if is_printed else set()
        is_objected_to = answer.assurance == "disputed"
        counts.update(values=1, objected_to=is_objected_to, printed=is_printed)
        counts.update(printed_and_confirmed=is_printed and answer.doubt is None)
        if shows and (is_objected_to or (is_printed and answer.doubt)):
            print(path, repr(answer.text[:50]), answer.assurance, answer.doubt[:150])
    tables = [each for each in result.answers.values() if each.rows]
    lacking = ["no row accounts for" in (each.doubt or "") for each in tables]
    counts.update(lists=len(tables), lists_said_to_lack_a_row=sum(lacking))

    chance = random.Random(file.name)
    targets = [each for each in leaves(gold) if str(each[1]) in printed and each[1] != "NA"]
    for (*within, key), value in chance.sample(targets, min(len(targets), MOST_SLIPS)):
        wrong = holder = deepcopy(gold)
        for each in within:
            holder = holder[each]
        holder[key] = slipped(value, chance)
        after = cells_of(check(file, form=schema, answers=wrong))
        changed = [e for path, (_, e) in after.items() if e.text != cells[path][1].text]
        counts.update(slips=1, slips_passed=not any(each.doubt for each in changed))
        if shows and not any(each.doubt for each in changed):
            print("passed:", within, key, value, holder[key])
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has a folder for each schema")
    parser.add_argument("--show", action="store_true", help="list what went wrong")
    given, figures, read = parser.parse_args(), {}, {}

    async def read_once(pictures):
        key = tuple(pictures.listed)
        return read.get(key) or read.setdefault(key, await tools.read_all(pictures))

    # Each file is checked many times, and drawing and reading it takes most of that time.
    with (
        patch.object(loading, "_from_pdf", cache(loading._from_pdf)),
        patch.object(checking, "read_all", read_once),
    ):
        for schema in sorted(given.data.glob("*/schema.json")):
            counts = figures[schema.parent.name] = Counter()
            for file in sorted(schema.parent.glob("*.pdf")):
                gold = json.loads(file.with_suffix(".gold.json").read_text())
                counts.update(figures_of(file, schema, gold, given.show))
    keep("schemas", figures | {"all": sum(figures.values(), Counter())})


if __name__ == "__main__":
    main()
