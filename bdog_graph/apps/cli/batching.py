"""`bdog batch`, `bdog audit` and `bdog learn`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import FAILED, err, out, print_result, report, run
from bdog_graph.apps.views.text import counted, plain
from bdog_graph.errors import BdogError


def batch(
    call: options.Call,
    source: Annotated[
        Path,
        Argument(
            metavar="FOLDER_OR_TABLE",
            help="A folder of pictures and PDFs, or a table (such as CSV or xlsx) with their paths "
            "in a column 'image'.",
        ),
    ],
    file: Annotated[
        Path, Option("--out", metavar="FILE", help="The sheet to write: .csv, .jsonl or .xlsx.")
    ],
    question: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT",
            help="What to ask of each file, unless its row in the table has a question. Repeat it "
            "to ask several.",
        ),
    ] = None,
    form: options.Form = None,
    choice: options.Choices = None,
    context: options.Context = None,
    expect: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="The table's column of expected answers. No model sees them, and rows that differ "
            "wait for review. For a form, give NAME=COLUMN once for each field.",
        ),
    ] = None,
    method: options.Method = None,
    review: options.Review = None,
    threshold: options.Threshold = None,
    again: Annotated[
        bool, Option("--again", help="Agree to redo finished rows after a change of settings.")
    ] = False,
    split: Annotated[
        bool | None,
        Option(
            "--split/--no-split",
            help="Whether a file that holds several documents gets a row for each of them.",
        ),
    ] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Estimate the calls, tokens and cost, and ask nothing.")
    ] = False,
    concurrency: options.Concurrency = None,
    rate: options.Rate = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    server: options.Server = None,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    cache: options.Cache = False,
    assignments: options.Assignments = None,
) -> None:
    """Ask a question or a form of many files, and write a spreadsheet.

    Run the same command again to go on after a stop, or to put reviewers' decisions in the sheet.
    """
    from bdog_graph.apps.views.batch import batch_view, estimate_lines
    from bdog_graph.apps.views.progress_bar import ProgressBar
    from bdog_graph.jobs.batch.items import Items
    from bdog_graph.jobs.batch.run import estimate_batch, run_batch
    from bdog_graph.models.budget import Meter

    options.check_server(server, rate)
    items = Items(source.expanduser(), question or [], choice, context, form, expect)
    file = file.expanduser()
    asked = options.settings_from(call, uses_threshold=items.form is not None or file.exists())
    if estimate:
        expected = run(estimate_batch(items, file, asked, server, split=split))
        return out.print(plain("\n".join(estimate_lines(expected))), soft_wrap=True)
    meter = Meter(rate, budget_tokens, budget_usd)
    with ProgressBar(err) as bar:
        work = run_batch(
            items, file, asked, meter, concurrency, bar, server, again=again, split=split
        )
        ran = run(work, bar.interrupted)
    if stopped := ran.tally.stopped_by:
        report(f"Stopped: {stopped} What is done is saved.")
    out.print(batch_view(ran, items, server), soft_wrap=True)
    broke_off = stopped is not None and stopped.kind != "budget"
    has_failed = any(row.status == "failed" for row in ran.sheet.rows)
    raise Exit(FAILED if broke_off or has_failed else 0)


def audit(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="The --out file of a `bdog batch`.")],
    sample: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Queue random rows for review, until N in all are drawn."),
    ] = None,
    gold: options.Gold = None,
    promise: Annotated[
        float | None,
        Option(
            metavar="X",
            help="An accuracy, such as 0.98. Queues as many rows for review as it takes to show "
            "that each field is that accurate.",
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure how accurate a batch's sheet is. It calls no model."""
    from bdog_graph.apps.views.batch import audit_view
    from bdog_graph.jobs.audit.run import audit_sheet

    if promise is not None and not 0 < promise <= 1:
        raise BdogError("--promise is a share above 0 and up to 1, such as 0.98.")
    if (sample or promise) and gold:
        raise BdogError(f"Give {'--sample' if sample else '--promise'} or --gold, and not both.")
    work = audit_sheet(sheet.expanduser(), sample, gold and gold.expanduser(), promise)
    found = run(work, lambda: "Stopped. The same command goes on.")
    print_result(found, audit_view, as_json)


def learn(
    call: options.Call,
    source: Annotated[
        Path | None,
        Argument(metavar="FOLDER_OR_TABLE", help="The files that --gold has the answers for."),
    ] = None,
    form: options.Form = None,
    gold: options.Gold = None,
    forget: Annotated[
        bool, Option("--forget", help="Forget what was learned for --form, or for all forms.")
    ] = False,
    server: options.Server = None,
    assignments: options.Locale = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn from known answers where a form's fields stand on the page.

    It calls no model. With no files, it shows what has been learned so far.
    """
    from bdog_graph.apps.views.batch import learned_view
    from bdog_graph.extraction.forms import load_form
    from bdog_graph.jobs import learning
    from bdog_graph.jobs.batch.items import Items

    options.check_server(server, None)
    locale = options.settings_from(call).locale
    fields = load_form(form) if form else None
    if (source or gold) and (forget or not (source and gold and form)):
        raise BdogError("Give the files with their --form and --gold, or give --forget.")

    async def work() -> None:
        async with learning.own_records(server) as records:
            if forget:
                count = counted(await learning.forget(records, fields), "field")
                return out.print(f"Removed what was learned for {count}. Reviews' decisions stay.")
            if source and gold:
                items = Items(source.expanduser(), form=form)
                taken = await learning.take_labels(items, gold.expanduser(), locale, records)
                took = f"Took {counted(taken.labels, 'label')} of {counted(taken.files, 'file')}."
                report("\n".join([took, *taken.notes]))
            return print_result(await learning.learned(records, fields), learned_view, as_json)

    run(work())
