"""The report in an evaluation's folder, and a page for each answer that was fixed or broken."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from markupsafe import Markup

from bdog_graph.apps.views.pages import Marking, debate_page, render
from bdog_graph.apps.views.scores import report_tables
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.documents.loading import load_all
from bdog_graph.documents.picture_store import load_marked
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.dataset import Dataset
from bdog_graph.jobs.evaluation.folder import Folder
from bdog_graph.jobs.evaluation.run import debate_id
from bdog_graph.jobs.evaluation.scores import BASELINE, Score
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.task import thread_of

_MOST_LINKS = 100  # for each method and direction, since every page embeds its images
_KINDS = {True: "Fixed by {}", False: "Broken by {}"}  # by whether the method is right


@dataclass
class Flip:
    """An answer that a method has right and the baseline wrong, or the reverse."""

    id: str
    path: str
    is_right: bool
    unanswered_by: str | None  # the method that is wrong only for want of an answer
    question: str = ""
    page: str | None = None


Flips = dict[str, dict[str, list[Flip]]]  # by method, then by kind


async def write_report(folder: Folder, dataset: Dataset, scores: dict[str, Score]) -> Path:
    manifest, flips = folder.manifest(), _flips(folder)
    await _write_pages(folder, dataset, flips)
    drawn = None
    if find_spec("matplotlib"):
        from bdog_graph.apps.views.plots import plots

        drawn = {title: Markup(svg) for title, svg in plots(scores).items()}
    page = render(
        "report.html",
        name=folder.path.resolve().name,
        dataset=Path(manifest.dataset).name,
        questions=manifest.questions,
        settings=manifest.common,
        pending=sum(score["pending"] for score in scores.values()),
        tables=report_tables(scores),
        plots=drawn,
        flips=flips,
    )
    folder.write("report.html", page)
    return folder.path / "report.html"


def _flips(folder: Folder) -> Flips:
    by_method = folder.by_method()
    before = {each.key: each for each in by_method.pop(BASELINE, [])}
    flips: Flips = {}
    for method, outcomes in by_method.items() if before else ():
        flips[method] = {name: [] for name in _KINDS.values()}
        for each in outcomes:
            if (other := before.get(each.key)) and each.correct != other.correct:
                name, wrong = (BASELINE, other) if each.correct else (method, each)
                flip = Flip(each.id, each.path, each.correct, None if wrong.answer else name)
                flips[method][_KINDS[each.correct]].append(flip)
    return flips


async def _write_pages(folder: Folder, dataset: Dataset, flips: Flips) -> None:
    wanted: dict[str, list[tuple[str, Flip]]] = {}
    for method, groups in flips.items():
        for flip in (flip for group in groups.values() for flip in group[:_MOST_LINKS]):
            wanted.setdefault(flip.id, []).append((method, flip))
    if not wanted:
        return
    async with open_debates(Gateway(), folder.path) as debates:
        for row in (row for row in dataset.rows() if row.id in wanted):
            for method, flip in wanted[row.id]:
                name = debate_id(method, row.id)
                flip.question = row.question.fields[flip.path].question
                try:
                    result = folder.remote_result(name) or await debates.get(name)
                    pictures = await load_all(dataset.images(row))
                except BdogError:
                    continue  # it failed before there was a debate
                flip.page = f"debates/{thread_of(name + flip.path)}.html"
                gold = [row.question.labelled(str(each)) for each in row.gold[flip.path]]
                marked = await load_marked(
                    debates.saver.store, LOCAL_OWNER, result.question, result.looks
                )
                page = debate_page(result, pictures, Marking(flip.is_right, gold), marked=marked)
                folder.write(flip.page, page)
