"""Exchanging results with other tools: VLMEvalKit's predictions, and LangSmith's experiments."""

import os
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import langsmith

from bdog_graph.base.answers import ROOT
from bdog_graph.base.values.reading import read_answer
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.dataset import Dataset
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import Outcome, scored
from bdog_graph.jobs.evaluation.plan import text_digest
from bdog_graph.jobs.evaluation.rows import CATEGORIES, Row, advice_for
from bdog_graph.jobs.evaluation.scores import Score, score
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import text_of
from bdog_graph.jobs.spreadsheets.writing import write_table


def score_predictions(dataset: Dataset, metric: Metric | None) -> Score:
    predictions, outcomes = {}, []
    for row_id, record in dataset.records():
        if "prediction" not in record.cells:
            advice = advice_for(record, "prediction=response")
            raise BdogError(f"{record.place} has no column 'prediction'. {advice}")
        predictions[row_id] = text_of(record.cells["prediction"])
    for row in dataset.checked_rows():
        said = read_answer(predictions[row.id], row.question.choices)
        answer = row.question.answer_of(said) if said else None
        judged = scored(row, ROOT, answer, metric or dataset.usual_metric)
        outcomes.append(Outcome(id=row.id, method="predictions", status="done", **judged))
    return score(outcomes, whole=True) | {"left_out": len(dataset.left_out)}


def export_predictions(run: Path, label: str | None, out: Path) -> int:
    """Returns how many rows were written. The data set is read again for the questions' text."""
    if out.suffix.lower() != ".xlsx":
        raise BdogError("A predictions file ends in .xlsx, as VLMEvalKit's do.")
    folder = Folder(run)
    manifest, by_method = folder.manifest(), folder.by_method()
    if manifest.layout.form:
        raise BdogError("A predictions file cannot hold the answers to a form.")
    label = next(iter(by_method)) if label is None and len(by_method) == 1 else label
    if label not in by_method:
        raise BdogError(f"Choose a --method from: {', '.join(by_method)}.")
    answers = {outcome.id: outcome.answer or "" for outcome in by_method[label]}
    dataset = Dataset(manifest.dataset, manifest.split, manifest.questions, manifest.layout)
    letters = max((row.question.letters for row in dataset.rows()), key=len)
    columns = [c for c in CATEGORIES if any(c in each.categories for each in by_method[label])]
    names = [column.replace("l2_", "l2-") for column in columns]
    rows = []
    for row in dataset.rows():
        if manifest.rows.get(row.id, ("",))[0] != text_digest(row):
            raise BdogError(f"{row.place} has changed since the run.")
        if row.id in answers:
            rows.append([*_exported(row, letters, columns), answers[row.id]])
    write_table(out, ["index", "question", "hint", *letters, "answer", *names, "prediction"], rows)
    return len(rows)


def _exported(row: Row, letters: Sequence[str], categories: list[str]) -> list[str | int]:
    question, gold = row.question, row.gold[ROOT]
    return [
        int(row.id) if row.id.isdecimal() and str(int(row.id)) == row.id else row.id,
        question.text,
        question.context,
        *(question.options.get(letter, "") for letter in letters),
        gold[0] if len(gold) == 1 or question.choices else str(gold),
        *(row.categories.get(column, "") for column in categories),
    ]


def require_langsmith_key() -> None:
    if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
        raise BdogError("Recording an experiment needs a key. Set LANGSMITH_API_KEY.", "setup")


def record_experiments(folder: Folder, dataset: Dataset) -> None:
    """Uploads one experiment for each method: the questions' text and outcomes, and no image."""
    # A large upload is slow, and one that is sent again is recorded twice.
    client = langsmith.Client(
        auto_batch_tracing=False,
        timeout_ms=(10_000, 600_000),
        retry_config=langsmith.utils.LangSmithRetry(0),
    )
    manifest = folder.manifest()
    for method, outcomes in folder.by_method().items():
        if not outcomes:
            continue
        by_id = {(outcome.id, outcome.path): outcome for outcome in outcomes}
        end = datetime.now(UTC)
        start = end - timedelta(seconds=max(outcome.usage.seconds or 0 for outcome in outcomes))
        body = {
            "experiment_name": f"{folder.path.resolve().name} {method} {end:%Y-%m-%d %H:%M:%S}",
            "experiment_start_time": start.isoformat(),
            "experiment_end_time": end.isoformat(),
            "experiment_metadata": {"method": method, **manifest.methods[method]["common"]},
            "dataset_name": f"bdog {'/'.join(manifest.dataset.split(os.sep)[-2:])}",
            "results": [
                _experiment_row(row, by_id[row.id, path], start)
                for row in dataset.rows()
                for path in row.gold
                if (row.id, path) in by_id
            ],
        }
        try:
            client.request_with_retries("POST", "/datasets/upload-experiment", json=body)
        except langsmith.utils.LangSmithError as error:
            cause = str(error).split("\n")[0]
            raise BdogError(
                f"The results are saved, but LangSmith did not take them: {cause}", "langsmith"
            ) from None


def _experiment_row(row: Row, outcome: Outcome, start: datetime) -> dict[str, Any]:
    question, usage = row.question.alone(outcome.path), outcome.usage
    thousands = (usage.input_tokens + usage.output_tokens) / 1000  # a score is at most 99,999
    scores = {"correct": int(outcome.correct), "thousand_tokens": thousands}
    return {
        "row_id": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{outcome.key} {text_digest(row)}")),
        "inputs": {"id": row.id, "question": question.text, "choices": question.choices},
        "expected_outputs": {"answer": str(row.gold[outcome.path][0])},
        "actual_outputs": {"answer": outcome.answer},
        "evaluation_scores": [{"key": key, "score": score} for key, score in scores.items()],
        "start_time": start.isoformat(),
        "end_time": (start + timedelta(seconds=usage.seconds or 0)).isoformat(),
        "run_name": outcome.method,
        "error": outcome.error and outcome.error.message,
    }
