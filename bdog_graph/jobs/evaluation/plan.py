"""What an evaluation will run, checked from end to end before any model is called."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bdog_graph.base.answers import ROOT
from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.base.result import VERSION
from bdog_graph.base.settings import (
    Settings,
    models_named,
    require_fit_for_forms,
    review_points,
    with_changes,
)
from bdog_graph.base.templates import load_prompts
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.documents.loading import fingerprint
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.dataset import Dataset, Layout
from bdog_graph.jobs.evaluation.folder import Manifest
from bdog_graph.jobs.evaluation.outcome import OWN
from bdog_graph.jobs.evaluation.rows import Row
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import text_of
from bdog_graph.jobs.spreadsheets.reading import read_table
from bdog_graph.limits import MAX_ROW_LENGTH
from bdog_graph.resolve_settings import file_digests, gateway_for, resolved

_GRAPH_FIELDS = ("blueprint", "graph", "kg")
DEFAULT_METHODS = ("direct", "bdog")


class ReadyMade:
    """Ready-made blueprints from a file, joined to the questions by id."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._graphs = _by_id(path)
        self.digest = hashlib.sha256(json.dumps(self._graphs, sort_keys=True).encode()).hexdigest()

    def has(self, row: Row) -> bool:
        return row.id in self._graphs or row.rotation_of in self._graphs

    def for_row(self, row: Row) -> tuple[Blueprint | None, str]:
        """The row's graph, or None if the model must draw one, and the name of its source."""
        if not self.has(row):
            return None, f"{OWN} (none in the file)"
        graph = self._graphs.get(row.id, self._graphs.get(row.rotation_of or ""))
        if isinstance(graph, dict):
            graph = next((graph[field] for field in _GRAPH_FIELDS if field in graph), graph)
        text = graph if isinstance(graph, str) else json.dumps(graph)
        try:
            return Blueprint.from_text(text), self.name
        except BdogError:
            return None, f"{OWN} (unreadable in the file)"


def _by_id(path: Path) -> dict[str, Any]:
    advice = 'Write {"ID": GRAPH, ...}, or JSONL rows {"id": ID, "graph": GRAPH}.'
    if path.suffix.lower() == ".jsonl":
        graphs = {}
        for record in read_table(path):
            row_id = text_of(record.cells.get("id"))
            if not row_id or row_id in graphs:
                raise BdogError(f"{record.place} needs an id of its own. {advice}")
            graphs[row_id] = record.cells
        return graphs
    try:
        return parse_file(path, parse_json, MAX_ROW_LENGTH)
    except BdogError as error:
        raise BdogError(f"{error} Graphs are joined by id, never by position. {advice}") from None


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    methods: dict[str, Settings]  # by label
    blueprints: ReadyMade | None
    manifest: Manifest
    overrides: dict[str, Any]  # settings that also apply to debates which an earlier run began
    has_images: bool

    @property
    def models(self) -> list[str]:
        named = (model for each in self.methods.values() for model in models_named(each))
        return list(dict.fromkeys(named))


def make_plan(
    name: str,
    labels: Sequence[str],
    common: Settings,
    *,
    remote: bool = False,
    split: str | None = None,
    limit: int | None = None,
    blueprints: Path | None = None,
    metric: Metric | None = None,
    layout: Layout | None = None,
    earlier: Manifest | None = None,
) -> Plan:
    """`earlier` is the run to go on with. Its tools and metric apply unless others are named."""

    def resolve(settings: Settings) -> Settings:
        return settings if remote else resolved(settings, gateway_for(None))

    # A figure must not depend on what its user has decided before, unless they ask for that.
    if "precedents" not in common.model_fields_set:
        common = with_changes(common, {"precedents": False})
    labels = labels or ([common.method] if "method" in common.model_fields_set else DEFAULT_METHODS)
    methods = {label: resolve(_variant(label, common, earlier)) for label in labels}
    if any(settings.review for settings in methods.values()):
        raise BdogError("An evaluation does not wait for review. Leave that setting out.")
    if any(settings.cache != common.cache for settings in methods.values()):
        raise BdogError("The cache is on or off for a whole evaluation. Use --cache.")
    if layout and layout.form:
        for settings in methods.values():
            require_fit_for_forms(settings)

    dataset = Dataset(name, split, limit, layout)
    graphs = ReadyMade(blueprints) if blueprints else None

    rows, joined, has_images = {}, False, False
    for row in dataset.checked_rows():
        images = b"".join(_digest(fingerprint(image)).encode() for image in dataset.images(row))
        rows[row.id] = (text_digest(row), _digest(images))
        joined |= bool(graphs and graphs.has(row))
        has_images |= bool(row.images)
    if graphs and not joined:
        raise BdogError(f"No id in {blueprints} is the id of one of these questions.")

    shared = resolve(with_changes(common, {"method": "bdog"})).model_dump(
        exclude={"method", "tools", *([] if common.precedents else ["precedents"])}
    )
    shared["tools"] = common.tools if "tools" in common.model_fields_set else None
    shared["on_a_server"] = remote
    manifest = Manifest(
        version=VERSION,
        dataset=str(Path(name).resolve()) if Path(name).exists() else name,
        split=split,
        questions=len(rows),
        whole=dataset.is_whole,
        metric=metric or (earlier.metric if earlier else dataset.usual_metric),
        layout=dataset.layout,
        methods={
            label: {
                "common": shared,
                # The defaults of the first two depend on the method.
                "own": {
                    "rounds": settings.rounds,
                    "tools": settings.tools,
                    "the hash of the prompts": load_prompts(settings.prompts).hash,
                },
                "files": file_digests(settings) | {"blueprints": graphs.digest if graphs else None},
            }
            for label, settings in methods.items()
        },
        rows=rows,
    )
    overrides = common.model_dump(include={"timeout", "attempts"}, exclude_unset=True)
    return Plan(dataset, methods, graphs, manifest, overrides | {"cache": common.cache}, has_images)


def text_digest(row: Row) -> str:
    question = row.question
    labelled = (
        [question.model_dump(exclude_defaults=True)["form"], row.gold]
        if question.form
        else row.gold[ROOT]
    )
    asked = [question.text, question.choices, question.context, labelled]
    return _digest(json.dumps(asked, default=str).encode())


def _variant(label: str, common: Settings, earlier: Manifest | None) -> Settings:
    """A label is a method with any settings of its own, as in `vote,samples=9`."""
    method, *assignments = re.split(r",(?=\w+=)", label)
    own = dict(assignment.split("=", 1) for assignment in assignments)
    review_points(method)  # which refuses an unknown one
    settings = with_changes(common, {**own, "method": method})
    if earlier and label in earlier.methods and "tools" not in settings.model_fields_set:
        tools = earlier.methods[label]["own"]["tools"]
        return settings if tools == settings.tools else with_changes(settings, {"tools": tools})
    return settings


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
