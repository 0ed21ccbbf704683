"""VLMEvalKit's predictions file: scoring one, and writing one from a run."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from bdog_graph.base.answers import ROOT
from bdog_graph.base.values.reading import read_answer
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.datasets.dataset import Dataset
from bdog_graph.jobs.evaluation.datasets.layout import advice_for
from bdog_graph.jobs.evaluation.datasets.rows import CATEGORIES
from bdog_graph.jobs.evaluation.datasets.sources import find_source
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import Outcome, scored
from bdog_graph.jobs.evaluation.plan import text_digest
from bdog_graph.jobs.evaluation.scores import Score, score
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import text_of
from bdog_graph.jobs.spreadsheets.writing import write_table


def score_predictions(dataset: Dataset, metric: Metric | None) -> Score:
    deque(dataset.checked_rows(), maxlen=0)  # every bad row is named before any is scored
    metric, outcomes = metric or dataset.usual_metric, []
    for row, (_, record) in zip(dataset.rows(), dataset.records(), strict=True):
        if "prediction" not in record.cells:
            advice = advice_for(record, "prediction=response")
            raise BdogError(f"{record.place} has no column 'prediction'. {advice}")
        answer = read_answer(text_of(record.cells["prediction"]), row.question.choices)
        judged = scored(row, ROOT, row.question.answer_of(answer) if answer else None, metric)
        outcomes.append(Outcome(id=row.id, method="predictions", status="done", **judged))
    return score(outcomes, whole=True) | {"left_out": len(dataset.left_out)}


def export_predictions(run: Path, label: str | None, out: Path) -> int:
    """Returns how many rows were written. The data set is read again for the questions' text."""
    if out.suffix.lower() != ".xlsx":
        raise BdogError("A predictions file ends in .xlsx, as VLMEvalKit's do.")
    header, *rows = _table(Folder(run), label)
    write_table(out, list(map(str, header)), rows)
    return len(rows)


def _table(folder: Folder, label: str | None) -> Iterator[list[str | int]]:
    manifest, by_method = folder.manifest(), folder.by_method()
    if manifest.layout.form:
        raise BdogError("A predictions file cannot hold the answers to a form.")
    label = next(iter(by_method)) if label is None and len(by_method) == 1 else label
    if label not in by_method:
        raise BdogError(f"Choose a --method from: {', '.join(by_method)}.")
    answers = {outcome.id: outcome.answer or "" for outcome in by_method[label]}
    dataset = Dataset(
        manifest.dataset,
        find_source(manifest.dataset, manifest.split),
        manifest.questions,
        manifest.layout,
    )
    letters = max((row.question.letters for row in dataset.rows()), key=len)
    columns = [c for c in CATEGORIES if any(c in each.categories for each in by_method[label])]
    names = [column.replace("l2_", "l2-") for column in columns]
    yield ["index", "question", "hint", *letters, "answer", *names, "prediction"]
    for row in dataset.rows():
        if manifest.rows.get(row.id, ("",))[0] != text_digest(row):
            raise BdogError(f"{row.place} has changed since the run.")
        if row.id in answers:
            question, gold = row.question, row.gold[ROOT]
            yield [
                int(row.id) if row.id.isdecimal() and str(int(row.id)) == row.id else row.id,
                question.text,
                question.context,
                *(question.options.get(letter, "") for letter in letters),
                gold[0] if len(gold) == 1 or question.choices else str(gold),
                *(row.categories.get(column, "") for column in columns),
                answers[row.id],
            ]
