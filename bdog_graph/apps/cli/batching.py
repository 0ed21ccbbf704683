"""`bdog batch` and `bdog audit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import FAILED, err, out, print_json, report, run
from bdog_graph.errors import BdogError


def batch(
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_TABLE", help="Pictures, or a table that names them.")
    ],
    file: Annotated[Path, Option("--out", metavar="FILE", help="A .csv, .jsonl or .xlsx file.")],
    question: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT", help="For every picture, or rows that have none. Several are a form."
        ),
    ] = None,
    form: options.Form = None,
    choice: options.Choices = None,
    context: options.Context = None,
    method: options.Method = None,
    review: options.Review = None,
    threshold: options.Threshold = None,
    again: Annotated[
        bool, Option("--again", help="Ask finished rows again, if that is needed.")
    ] = False,
    split: Annotated[
        bool | None, Option("--split/--no-split", help="A row for each document in a file.")
    ] = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Only tell the calls, tokens and cost to expect.")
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
    """Answer a question or a form for many files. Run it again to go on, or to pick up reviews."""
    from bdog_graph.apps.views.batch import batch_view, estimate_view
    from bdog_graph.apps.views.progress_bar import ProgressBar
    from bdog_graph.jobs.batch.items import Items
    from bdog_graph.jobs.batch.run import estimate_batch, run_batch
    from bdog_graph.models.budget import Meter

    options.check_server(server, rate)
    items = Items(source.expanduser(), question or [], choice, context, form)
    asked = options.settings_from(
        assignments,
        marks_doubt=items.form is not None or file.expanduser().exists(),
        method=method,
        review=review and ",".join(review),
        threshold=threshold,
        model=model,
        rounds=rounds,
        debaters=debaters,
        seed=seed,
        cache=cache or None,
    )
    if estimate:
        expected = run(estimate_batch(items, file.expanduser(), asked, server, split=split))
        return out.print(estimate_view(expected), soft_wrap=True)
    meter = Meter(rate, budget_tokens, budget_usd)
    with ProgressBar(err) as bar:
        work = run_batch(
            items,
            file.expanduser(),
            asked,
            meter,
            concurrency,
            bar,
            server,
            again=again,
            split=split,
        )
        ran = run(work, bar.interrupted)
    tally = ran.tally
    if stopped := tally.stopped_by:
        report(f"Stopped: {stopped} What is done is saved.")
    out.print(batch_view(ran, items, server), soft_wrap=True)
    broke_off = stopped is not None and stopped.kind != "budget"
    has_failed = any(row.status == "failed" for row in ran.sheet.rows)
    raise Exit(FAILED if broke_off or has_failed else 0)


def audit(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="What `bdog batch` wrote.")],
    sample: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Put this many rows, in all, in the review queue."),
    ] = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="A table of files and their right answers.")
    ] = None,
    promise: Annotated[
        float | None,
        Option(metavar="X", help="Queue what must be checked for each field to be this accurate."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure how accurate a batch's sheet is. It calls no model."""
    from bdog_graph.apps.views.audit import audit_view
    from bdog_graph.jobs.audit.run import audit_sheet

    if promise is not None and not 0 < promise <= 1:
        raise BdogError("--promise is a share above 0 and up to 1, such as 0.98.")
    if (sample or promise) and gold:
        raise BdogError(f"Give {'--sample' if sample else '--promise'} or --gold, and not both.")
    work = audit_sheet(sheet.expanduser(), sample, gold and gold.expanduser(), promise)
    found = run(work, lambda: "Stopped. The same command goes on.")
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        out.print(audit_view(found))
