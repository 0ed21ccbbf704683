"""Recording a finished evaluation in LangSmith, as one experiment for each method."""

from __future__ import annotations

import os
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

import langsmith

from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.datasets.dataset import Dataset
from bdog_graph.jobs.evaluation.datasets.rows import Row
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.evaluation.plan import text_digest


def require_key() -> None:
    if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
        raise BdogError("Recording an experiment needs a key. Set LANGSMITH_API_KEY.", "setup")


def record_experiments(folder: Folder, dataset: Dataset) -> None:
    """Sends the questions' text and the outcomes, and no image."""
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
                _result(row, by_id[row.id, path], start)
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


def _result(row: Row, outcome: Outcome, start: datetime) -> dict[str, Any]:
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
