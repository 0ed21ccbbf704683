"""What a batch says when it ends."""

from __future__ import annotations

from collections import Counter

from rich.text import Text

from bdog_graph.apps.views.text import counted, plain
from bdog_graph.jobs.batch.estimate import Estimate
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.run import Ran

_SHOWN_FAILURES = 5


def batch_view(ran: Ran, items: Items, server: str | None) -> Text:
    sheet, tally, settings = ran.sheet, ran.tally, ran.settings
    statuses, meter = Counter(line.status for line in sheet.rows), tally.meter
    failed = [line for line in sheet.rows if line.status == "failed"]
    said = list(ran.notes)
    said += [f"Failed: {line.file or 'no file'}: {line.error}" for line in failed[:_SHOWN_FAILURES]]
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    said.append(f"Wrote {counted(len(sheet.rows), 'row')} to {sheet.path}: {counts}.")
    said += [f"The rows of a table are in {file}." for file in sheet.files[1:]]
    mixed = [e for e in sheet.rows if e.status == "waiting" and e.error and "--split" in e.error]
    said += [f"Waits: {line.file}: {line.error}" for line in mixed[:_SHOWN_FAILURES]]
    if skipped := len(items.skipped) + items.hidden:
        names = filter(
            None, (sheet.skipped_note, f"{items.hidden:,} hidden" if items.hidden else "")
        )
        kinds = "hidden, a linked folder, or neither an image nor a PDF"
        said.append(f"Skipped {counted(skipped, 'file')} ({kinds}): {', '.join(names)}.")
    answers = [each for line in sheet.rows for each in line.fields.values()]
    if doubtful := sum(each.is_doubtful(settings.threshold) for each in answers):
        how = "" if settings.review else " --review unsure has a person check them."
        said.append(f"{doubtful:,} of {counted(len(answers), 'field')} in doubt.{how}")
    if items.has_rows_without_options:
        said.append("Rows with no options in 'choices' or A, B, ... were asked as free text.")
    price = f", ${meter.dollars:.4f}" if meter.dollars else ""
    said.append(f"Cost of all its runs: {meter.tokens:,} tokens{price}.")
    if failed or statuses["unfinished"]:
        said.append("Mend any bad rows. The same command goes on with those that have no answer.")
    waiting = [line for line in sheet.rows if line.status == "waiting"]
    if waiting:
        where = (
            f"open {server.rstrip('/')}"
            if server
            else "run `bdog serve`, open http://127.0.0.1:2024"
        )
        said.append(
            f"{counted(len(waiting), 'row')} {'waits' if len(waiting) == 1 else 'wait'} for review:"
            f" {where}/#review, then run this again."
        )
    return plain("\n".join(said))


def estimate_view(expected: Estimate) -> Text:
    least, most = expected.least, expected.most
    said = [f"Would be refused: {cause}" for cause in expected.refusals[:_SHOWN_FAILURES]]
    said.append(
        f"To ask: {counted(expected.debates, 'row')}, with {counted(expected.pages, 'page')}."
    )
    if expected.debates:
        price = "The model has no list price."
        if least.cost is not None and most.cost is not None:
            price = f"Cost: ${least.cost:,.2f} to ${most.cost:,.2f}, at list prices."
        said += [
            f"Calls: {least.calls:,} to {most.calls:,}.",
            f"Tokens: about {least.input_tokens:,} to {most.input_tokens:,} in, "
            f"and {least.output_tokens:,} to {most.output_tokens:,} out.",
            price,
            "The less is if nothing is disputed, and the more if every round is needed. A model's "
            "thinking and its retries add to that, and a provider's cache takes from it.",
        ]
    return plain("\n".join(said))
