"""What `bdog batch`, `bdog audit` and `bdog learn` print when they end."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from bdog_graph.apps.views.tables import table_view
from bdog_graph.apps.views.text import counted, plain
from bdog_graph.jobs.audit.estimates import Share, Threshold
from bdog_graph.jobs.audit.run import Audit, Promise
from bdog_graph.jobs.batch.columns import SheetRow
from bdog_graph.jobs.batch.estimate import Estimate
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.run import Ran
from bdog_graph.jobs.learning import Learned
from bdog_graph.limits import MIN_TRAINING_FILES

_SHOWN_FAILURES = 5
_OPEN_THE_QUEUE = "run `bdog serve`, open http://127.0.0.1:2024/#review"


def batch_view(ran: Ran, items: Items, server: str | None) -> Text:
    sheet, tally, settings = ran.sheet, ran.tally, ran.settings
    statuses, meter = Counter(line.status for line in sheet.rows), tally.meter
    failed = [line for line in sheet.rows if line.status == "failed"]
    said = list(ran.notes)
    said += [f"Failed: {line.file or 'no file'}: {line.error}" for line in failed[:_SHOWN_FAILURES]]
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    said.append(f"Wrote {counted(len(sheet.rows), 'row')} to {sheet.path}: {counts}.")
    said += [f"The rows of a table are in {file}." for file in sheet.files[1:]]
    said += [f"The nested JSON is in {sheet.data_file}."] if sheet.data_file else []
    mixed = [e for e in sheet.rows if e.status == "waiting" and e.error and "--split" in e.error]
    said += [f"Waits: {line.file}: {line.error}" for line in mixed[:_SHOWN_FAILURES]]
    said += _key_lines(sheet.rows)
    if skipped := len(items.skipped) + items.hidden:
        hidden = f"{items.hidden:,} hidden" if items.hidden else ""
        names = filter(None, (sheet.skipped_note, hidden))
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
    if waiting := statuses["waiting"]:
        where = f"open {server.rstrip('/')}/#review" if server else _OPEN_THE_QUEUE
        rows = counted(waiting, "row waits", "rows wait")
        said.append(f"{rows} for review: {where}, then run this again.")
    return plain("\n".join(said))


def _key_lines(rows: Sequence[SheetRow]) -> list[str]:
    """Where a sure answer differs from the key, the key is likeliest to be wrong."""
    checked = [e for e in rows if e.has_a_key and e.status in ("done", "waiting")]
    differing = [each for each in checked if each.against_key is not None]
    differing.sort(key=lambda each: -(each.against_key or 0))
    lines = [f"Undecided rows that differ from the key: {len(differing):,} of {len(checked):,}."]
    places = {id(each): number for number, each in enumerate(rows, 1)}  # rows may share a picture
    lines += [f"Row {places[id(e)]}, {e.file}: {e.error}" for e in differing[:_SHOWN_FAILURES]]
    return lines if checked else []


def estimate_lines(expected: Estimate) -> list[str]:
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
            "The lower figures hold with no dispute, and the higher if every round is needed. "
            "A model's thinking and retries add to them, and a provider's cache takes from them.",
        ]
    return said


def audit_view(audit: Audit) -> Group:
    parts: list[RenderableType] = []
    if any(field.accuracy is not None for field in audit.fields.values()):
        parts += [_accuracies(audit), _thresholds(audit)]
    elif not (audit.drawn or audit.promise):
        parts.append(plain("Nothing is known yet. Draw a sample with --sample 50, or give --gold."))
    notes = []
    if audit.waiting:
        share = f"{audit.waiting:,} of {counted(audit.drawn, 'sampled row')}"
        notes.append(f"{share} undecided: {_OPEN_THE_QUEUE}, then run this again.")
    elif audit.drawn and audit.unused:
        notes.append(f"Rows were added after the draw. Run this again with --sample {audit.drawn}.")
    elif audit.unused:
        notes.append(f"{counted(audit.unused, 'labelled row')} named no answered file.")
    elif audit.drawn:
        notes.append("Run the batch again to write any corrections to its sheet.")
    unknown = [name for name, field in audit.fields.items() if field.accuracy is None]
    if unknown and audit.drawn and not (audit.waiting or audit.unused):
        notes.append(f"The sample says nothing yet of: {', '.join(unknown)}. Draw a larger one.")
    if audit.left_out:
        why = "failed, unfinished, deleted, or waiting for review"
        notes.append(f"The figures leave out {counted(audit.left_out, 'row')}: {why}.")
    notes += promise_lines(audit.promise) if audit.promise else []
    return Group(*parts, *map(plain, notes))


def promise_lines(promise: Promise) -> list[str]:
    claim = f"at least {100 * promise.accuracy:g}% right, at 95% confidence"
    if promise.is_kept:
        return [f"With its corrections, each field of the sheet is {claim}."]
    checks = promise.checks
    needs = [f"about {counted(checks, 'more sampled row')} checked"] if checks else []
    needs += [f"{counted(promise.waiting, 'doubtful row')} decided"] if promise.waiting else []
    needs += [f"{counted(promise.unanswered, 'more row')} answered"] if promise.unanswered else []
    return [
        f"Not shown yet: that each field is {claim}. That needs {' and '.join(needs)}.",
        *(
            f"{name}: {each.errors:,} wrong of {each.checked:,} checked in turn, and at least "
            f"{each.needed:,} more to check."
            for name, each in promise.fields.items()
            if each.needed and each.checked
        ),
    ]


def _accuracies(audit: Audit) -> RenderableType:
    rows = [
        {
            "Field": name,
            "Checked": f"{field.checked:,}",
            "The machine's answers": _share(field),
            "The sheet, as corrected": _share(field.sheet),
        }
        for name, field in audit.fields.items()
    ]
    return table_view(rows, f"Right, of {counted(audit.rows, 'row')} (95% interval)")


def _thresholds(audit: Audit) -> RenderableType:
    rows = [
        {
            "Field": name,
            "Threshold": f"{each.threshold:g}",
            "Handed over": f"{each.handed_over:.0%}",
            "The rest are right": _rest(each),
        }
        for name, field in audit.fields.items()
        # Of thresholds that hand over the same answers, the highest stands for them all.
        for each in {each.handed_over: each for each in field.thresholds}.values()
    ]
    return table_view(rows, "What another threshold would have done")


def _share(share: Share) -> str:
    if share.accuracy is None or share.interval is None:
        return "unknown"
    return f"{share.accuracy:.1%} ({share.interval[0]:.1%} to {share.interval[1]:.1%})"


def _rest(each: Threshold) -> str:
    accuracy = each.accuracy_of_the_rest
    return "-" if accuracy is None else f"{accuracy:.0%} of {each.checked:,} checked"


def learned_view(fields: Sequence[Learned]) -> RenderableType:
    if not fields:
        return plain("Nothing is learned yet. Review a batch, or give files, --form and --gold.")
    too_few = f"needs {MIN_TRAINING_FILES} files"
    rows = [
        {
            "Field": each.question,
            "Files": str(each.files),
            "Right": too_few if each.right is None else f"{each.right / each.files:.0%}",
            "Its value stands": ", ".join(each.signs),
        }
        for each in fields
    ]
    note = "Right is for each of those files, tried without its own decision."
    return Group(table_view(rows), plain(note))
