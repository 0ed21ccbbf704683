"""What an audit found, in a terminal."""

from __future__ import annotations

from rich.console import Group, RenderableType
from rich.table import Table

from bdog_graph.apps.views.text import counted, plain
from bdog_graph.jobs.audit.estimates import Share, Threshold
from bdog_graph.jobs.audit.run import Audit, Promise

_QUEUE = "run `bdog serve`, open http://127.0.0.1:2024/#review, then run this again"


def audit_view(audit: Audit) -> Group:
    parts: list[RenderableType] = []
    if any(field.accuracy is not None for field in audit.fields.values()):
        parts += [_accuracies(audit), plain(""), _thresholds(audit), plain("")]
    elif not (audit.drawn or audit.promise):
        parts.append(plain("Nothing is known yet. Draw a sample with --sample 50, or give --gold."))
    notes = []
    if audit.waiting:
        notes.append(
            f"{audit.waiting:,} of {counted(audit.drawn, 'sampled row')} undecided: {_QUEUE}."
        )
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
    needs = (
        [f"about {counted(promise.checks, 'more sampled row')} checked"] if promise.checks else []
    )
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


def _accuracies(audit: Audit) -> Table:
    table = _table(f"Right, of {counted(audit.rows, 'row')} (95% interval)")
    for title in ("Field", "Checked", "The machine's answers", "The sheet, as corrected"):
        table.add_column(title)
    for name, field in audit.fields.items():
        table.add_row(*map(plain, (name, f"{field.checked:,}", _share(field), _share(field.sheet))))
    return table


def _thresholds(audit: Audit) -> Table:
    table = _table("What another threshold would have done")
    table.add_column("Field")
    table.add_column("Threshold")
    table.add_column("Handed over", justify="right")
    table.add_column("The rest are right", justify="right")
    for name, field in audit.fields.items():
        # Of thresholds that hand over the same answers, the highest stands for them all.
        distinct = {each.handed_over: each for each in field.thresholds}.values()
        for number, each in enumerate(distinct):
            cells = ("" if number else name, f"{each.threshold:g}", f"{each.handed_over:.0%}")
            table.add_row(*map(plain, (*cells, _rest(each))))
    return table


def _table(title: str) -> Table:
    return Table(title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)


def _share(share: Share) -> str:
    if share.accuracy is None or share.interval is None:
        return "unknown"
    return f"{share.accuracy:.1%} ({share.interval[0]:.1%} to {share.interval[1]:.1%})"


def _rest(each: Threshold) -> str:
    accuracy = each.accuracy_of_the_rest
    return "-" if accuracy is None else f"{accuracy:.0%} of {each.checked:,} checked"
