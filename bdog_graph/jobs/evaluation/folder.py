"""An evaluation's folder, which records what was run and each outcome, and comparing several."""

import json
import os
import uuid
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from bdog_graph.base.files import replacing, storage_errors
from bdog_graph.base.migrations.records import upgraded_manifest, without_older_defaults
from bdog_graph.base.result import Result
from bdog_graph.base.settings import NO_BEARING_ON_ANSWERS
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.dataset import Layout
from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.evaluation.scores import BASELINE, Score, paired, score_methods
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.storage.entries import CHECKPOINTS_FILE
from bdog_graph.storage.task import thread_of

FORMAT = 4


class Manifest(BaseModel):
    """What run.json holds."""

    format: int = FORMAT
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    version: str
    dataset: str
    split: str | None = None
    questions: int
    whole: bool  # False if --limit left rows out
    metric: Metric = "exact"
    layout: Layout = Layout()
    methods: dict[str, dict[str, Any]]  # by label: its settings, and hashes of the files it reads
    rows: dict[str, tuple[str, str]]  # by id, in order: hashes of its text and of its images

    @property
    def common(self) -> dict[str, Any]:
        """The settings that all its methods share."""
        return dict(next(iter(self.methods.values()))["common"])


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "run.json"
        self._outcomes = path / "outcomes.jsonl"

    def manifest(self) -> Manifest:
        try:
            stored = json.loads(self._manifest.read_bytes())
            if stored["format"] > FORMAT:
                raise BdogError(
                    f"{self.path} is in format {stored['format']}, and this version of bdog-graph "
                    f"reads up to {FORMAT}: upgrade it."
                )
            return Manifest.model_validate(upgraded_manifest(stored))
        except BdogError:
            raise
        except (OSError, ValueError, KeyError, TypeError):
            raise BdogError(
                f"{self.path} is not an evaluation: it has no readable run.json."
            ) from None

    def earlier(self) -> Manifest | None:
        return self.manifest() if self._manifest.exists() else None

    def begin(self, manifest: Manifest) -> None:
        """Start a run, or add to the one here if nothing that shapes its answers has changed."""
        old = self.earlier()
        change = old and self._change(old, manifest)
        if change and self._has_replies():
            raise BdogError(f"{self.path} holds another run: {change}. Use a new --out folder.")
        if change:
            for path in (*self.path.glob(f"{CHECKPOINTS_FILE}*"), self._outcomes):
                path.unlink(missing_ok=True)
        elif old:
            merged = {"methods": old.methods | manifest.methods, "rows": old.rows | manifest.rows}
            larger = max(manifest, old, key=lambda each: each.questions)
            manifest = larger.model_copy(update={**merged, "id": old.id, "format": FORMAT})
        self.write("run.json", manifest.model_dump_json())
        with self._outcomes.open("ab+") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    file.write(b"\n")  # ends a line that a kill cut short

    def _has_replies(self) -> bool:
        """Whether a model may have replied. None has after a mistyped name, or without a key."""
        calls = [outcome.usage.calls for outcome in self.outcomes()]
        return any(calls) if calls else (self.path / CHECKPOINTS_FILE).exists()

    def write(self, name: str, text: str) -> None:
        path = self.path / name
        with storage_errors(self.path):
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(text, "utf-8")

    def keep_remote_result(self, debate_id: str, result: Result) -> None:
        self.write(f"remote/{thread_of(debate_id)}.json", result.model_dump_json())

    def remote_result(self, debate_id: str) -> Result | None:
        path = self.path / f"remote/{thread_of(debate_id)}.json"
        return Result.model_validate_json(path.read_bytes()) if path.exists() else None

    def append(self, outcome: Outcome) -> None:
        with storage_errors(self.path), self._outcomes.open("a", encoding="utf-8") as file:
            file.write(outcome.model_dump_json(exclude_defaults=True) + "\n")

    def outcomes(self) -> Iterator[Outcome]:
        """In the order written. A later one replaces an earlier one for its method and id."""
        if self._outcomes.exists():
            with self._outcomes.open("rb") as file:
                for line in file:
                    try:
                        yield Outcome.model_validate_json(line)
                    except ValidationError:
                        continue  # cut short by a kill; its debate still has the answer

    def by_method(self) -> dict[str, list[Outcome]]:
        """The outcomes that are scored: those that ended, in the data set's order."""
        manifest = self.manifest()
        latest = {(each.method, each.id): each for each in self.outcomes()}
        found: dict[str, list[Outcome]] = {method: [] for method in manifest.methods}
        for method, row_id in product(manifest.methods, manifest.rows):
            if (each := latest.get((method, row_id))) and each.status != "unfinished":
                found[method] += [each, *each.others]
        return found

    def scores(self, targets: Sequence[float] = ()) -> dict[str, Score]:
        manifest, by_method = self.manifest(), self.by_method()
        pending = {
            m: manifest.questions - len({e.id for e in some}) for m, some in by_method.items()
        }
        whole = manifest.whole and not any(pending.values())
        scores = score_methods(by_method, whole=whole, targets=targets)
        left_out = {"left_out": len(set(manifest.layout.left_out))}
        return {m: s | left_out | {"pending": pending[m]} for m, s in scores.items()}

    def _change(self, old: Manifest, new: Manifest) -> str | None:
        """Why the new run's answers may not be mixed with the old one's, if there is a reason."""
        if old.metric != new.metric:
            return f"its metric was {old.metric} and is now {new.metric}"
        for label, now in new.methods.items():
            # A method that is new to the folder must still share the run's common settings.
            before = old.methods.get(label) or {"common": old.common}
            for part in ("common", "own"):
                for name, value in without_older_defaults(before.get(part, {})).items():
                    if name not in NO_BEARING_ON_ANSWERS and now[part].get(name, value) != value:
                        pair = (value, now[part][name])
                        then, since = ("unset" if each is None else repr(each) for each in pair)
                        return f"{name} was {then} and is now {since}"
            if before.get("files", now["files"]) != now["files"]:
                return f"the prompts or other files of {label} have changed"
        # An image that could not be read, and that no model saw, may be replaced.
        mendable = {o.id for o in self.outcomes() if o.error and o.error.kind == "image"}
        mendable -= {o.id for o in self.outcomes() if o.usage.calls}
        pairs = zip(old.rows.items(), new.rows.items(), strict=False)
        for (old_id, was), (new_id, now_is) in pairs:
            if (old_id, was[0]) != (new_id, now_is[0]):
                return f"the data has changed at question {new_id}"
            if was[1] != now_is[1] and new_id not in mendable:
                return f"the image of question {new_id} has changed"
        return None


def compare_runs(paths: Sequence[Path]) -> list[Score]:
    """A score for each run and method, with a paired test against a reference.

    That is the same method in an earlier run, or else the first run's `direct` or first method.
    """
    folders = [Folder(path) for path in paths]
    manifests = [folder.manifest() for folder in folders]
    outcomes = [folder.by_method() for folder in folders]
    commons = [{"data": each.dataset, **each.common} for each in manifests]
    differing = [n for n, value in commons[0].items() if any(c.get(n) != value for c in commons)]
    baseline = BASELINE if BASELINE in outcomes[0] else next(iter(outcomes[0]))
    table = []
    for run, folder in enumerate(folders):
        for method, score in folder.scores().items():
            first = next(index for index, found in enumerate(outcomes) if method in found)
            other, name = (first, method) if first != run else (0, baseline)
            # Equal ids in different data are not the same question.
            ours, theirs = manifests[run].rows, manifests[other].rows
            same = [each for each in outcomes[run][method] if ours[each.id] == theirs.get(each.id)]
            versus = None
            if same and (other, name) != (run, method):
                versus = paired(same, outcomes[other][name])
                versus["reference"] = f"{paths[other]} {name}"
            settings = ", ".join(f"{name}={commons[run].get(name)}" for name in differing)
            described = {"run": str(paths[run]), "method": method, "settings": settings}
            table.append({**described, **score, "against": versus})
    return table
