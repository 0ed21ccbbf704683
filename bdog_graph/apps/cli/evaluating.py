"""`bdog eval`, `bdog score`, `bdog compare` and `bdog export`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import FAILED, err, out, print_result, report, run, warn

if TYPE_CHECKING:
    from bdog_graph.jobs.evaluation.dataset import Dataset


def evaluate(
    call: options.Call,
    dataset: Annotated[
        str,
        Argument(
            metavar="DATASET",
            help="Questions with their right answers: a table, a folder of parquet files, or "
            "scienceqa or mmbench, which are downloaded.",
        ),
    ],
    path: Annotated[
        Path, Option("--out", metavar="DIR", help="The folder for results and report.")
    ],
    labels: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help="A method to measure, as in `bdog ask`. Its own settings may follow, as in "
            "vote,samples=4. Repeatable.  [default: direct and bdog]",
        ),
    ] = None,
    form: options.Form = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The part of the data set, such as test or dev.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Ask only the first N questions.")
    ] = None,
    metric: options.Metric = None,
    columns: options.Columns = None,
    left_out: options.LeftOut = None,
    concurrency: options.Concurrency = None,
    blueprints: Annotated[
        Path | None,
        Option(metavar="FILE", help="Graphs to start the debates from, by question id."),
    ] = None,
    rate: options.Rate = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    target: Annotated[
        list[float] | None,
        Option(
            "--target-accuracy",
            metavar="X",
            min=0,
            max=1,
            help="Suggest the --threshold above which answers are this accurate. Repeatable.  "
            "[default: 0.8, 0.9 and 0.95]",
        ),
    ] = None,
    server: options.Server = None,
    experiment: Annotated[
        bool, Option("--experiment", help="Also record the results in LangSmith.")
    ] = False,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    cache: options.Cache = False,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure methods against each other on a data set. Run it again to go on."""
    from bdog_graph.apps.views.progress_bar import ProgressBar
    from bdog_graph.apps.views.report import write_report
    from bdog_graph.apps.views.scores import evaluation_view
    from bdog_graph.extraction.forms import load_form
    from bdog_graph.jobs.evaluation.dataset import Layout
    from bdog_graph.jobs.evaluation.exchange import record_experiments, require_langsmith_key
    from bdog_graph.jobs.evaluation.folder import FORMAT, Folder
    from bdog_graph.jobs.evaluation.plan import make_plan
    from bdog_graph.jobs.evaluation.run import Evaluation
    from bdog_graph.models.budget import Meter
    from bdog_graph.models.providers import announcement

    options.check_server(server, rate)
    if experiment:
        require_langsmith_key()
    folder = Folder(path)
    earlier = folder.earlier()
    plan = make_plan(
        dataset,
        labels or [],
        options.settings_from(call),
        remote=server is not None,
        split=split,
        limit=limit,
        blueprints=blueprints,
        metric=metric,
        layout=Layout.from_flags(columns or [], left_out or [], load_form(form) if form else None),
        earlier=earlier,
    )
    if earlier and earlier.format < FORMAT:
        warn("This run began with an earlier version's prompts, and goes on with today's.")
    report(announcement(plan.models), "dim")
    if not plan.has_images:
        warn(
            "No row has a picture in a column 'image', so the model sees only text. "
            "--column image=NAME names another."
        )
    _say_how_it_is_scored(plan.dataset, plan.manifest.metric)

    with ProgressBar(err) as progress:
        evaluation = Evaluation(plan, folder, Meter(rate, budget_tokens, budget_usd), progress)
        scores = run(evaluation.run(concurrency, server, target or []), progress.interrupted)
    print_result({"methods": scores}, lambda _: evaluation_view(scores), as_json)
    report(f"Report: {run(write_report(folder, plan.dataset, scores))}", "dim")
    if error := evaluation.tally.stopped_by:
        report(f"Stopped: {error} What is done is saved.")
        raise Exit(0 if error.kind == "budget" else FAILED)
    outcomes = [each for some in folder.by_method().values() for each in some]
    if outcomes and all(each.error for each in outcomes):
        causes = Counter(each.error.message for each in outcomes if each.error)
        report(f"Error: Every question failed. {causes.most_common(1)[0][0]}")
        raise Exit(FAILED)
    if experiment:
        record_experiments(folder, plan.dataset)


def score(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with columns question, answer and prediction.")
    ],
    metric: options.Metric = None,
    columns: options.Columns = None,
    left_out: options.LeftOut = None,
    as_json: options.AsJson = False,
) -> None:
    """Score another tool's predictions, such as VLMEvalKit's."""
    from bdog_graph.apps.views.scores import predictions_view
    from bdog_graph.jobs.evaluation.dataset import Dataset, Layout
    from bdog_graph.jobs.evaluation.exchange import score_predictions

    dataset = Dataset(str(file), layout=Layout.from_flags(columns or [], left_out or []))
    scored = score_predictions(dataset, metric)
    _say_how_it_is_scored(dataset, metric or dataset.usual_metric)
    print_result(scored, predictions_view, as_json)


def _say_how_it_is_scored(dataset: Dataset, metric: str) -> None:
    benchmark = dataset.benchmark
    why = f", as {benchmark.name} has it" if benchmark and metric == benchmark.metric else ""
    report(f"Metric for free text: {metric}{why}.", "dim")
    if dataset.left_out:
        warn(f"Rows left out, and not scored: {len(dataset.left_out)}.")


def compare(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR", help="The --out folders of one or more `bdog eval` runs."),
    ],
    form: Annotated[
        Literal["table", "csv", "latex"], Option("--format", help="How to print the comparison.")
    ] = "table",
    by: Annotated[
        list[str] | None,
        Option(
            metavar="CATEGORY", help="Give accuracy by a category, such as subject. Repeatable."
        ),
    ] = None,
) -> None:
    """Compare evaluations side by side, with significance tests."""
    from bdog_graph.apps.views.scores import comparison_rows, comparison_view
    from bdog_graph.apps.views.tables import as_csv, as_latex
    from bdog_graph.jobs.evaluation.folder import compare_runs

    rows = comparison_rows(compare_runs(folders), by or [])
    if form == "table":
        out.print(comparison_view(rows))
    else:
        print(as_csv(rows) if form == "csv" else as_latex(rows), end="")


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of a `bdog eval`.")],
    file: Annotated[Path, Option("--out", metavar="FILE", help="The .xlsx file to write.")],
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="Whose answers to write, if the run has several methods."),
    ] = None,
) -> None:
    """Write an evaluation's answers as a VLMEvalKit predictions file."""
    from bdog_graph.jobs.evaluation.exchange import export_predictions

    report(f"Wrote {export_predictions(folder, method, file):,} rows to {file}.")
