"""An evaluation's plots, as SVG whose text and axes take the page's text colour."""

import io
import warnings
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bdog_graph.apps.views.pages import legible
from bdog_graph.jobs.evaluation.scores import BASELINE, Score

Scores = dict[str, Score]
_INK = "#010203"  # stands for the page's text colour until the SVG is written
_COLOURS = ("#2f81d6", "#e08a00", "#1fa37a", "#d9569f", "#8d6fe0", "#d9532c", "#48aec4", "#8a8a8a")
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK
    ),
}


def plots(scores: Scores) -> dict[str, str]:
    """Each plot that these scores allow, by title."""
    scores = {str(legible(name)): score for name, score in scores.items() if score["questions"]}
    debates = {name: s for name, s in scores.items() if s["stop_reasons"] and s["by_round"]}
    drawn = {}
    if scores:
        drawn["Accuracy against tokens"] = _svg(_against, scores, "tokens")
    if scores and all(score["seconds_per_question"] is not None for score in scores.values()):
        drawn["Accuracy against time"] = _svg(_against, scores, "seconds")
    calibrations = [score["calibration"] or {} for score in scores.values()]
    if any(each.get("handing_over") for each in calibrations):
        drawn["Accuracy against the share handed over"] = _svg(_handing_over, scores)
    if any(each.get("bins") for each in calibrations):
        drawn["Calibration"] = _svg(_calibration, scores)
    if debates:
        drawn["Accuracy by round"] = _svg(_by_round, debates, scores)
    for name, score in debates.items():
        counts = (each[span] or {} for each in score["by_round"] for span in ("within", "between"))
        if any(any(each.values()) for each in counts):
            drawn[f"Graph changes by round: {name}"] = _svg(_changes, score)
    return drawn


def _svg(draw: Callable[..., None], *data: object) -> str:
    text = io.StringIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # of missing fonts
        figure = Figure(figsize=(5.4, 4.2), layout="constrained")
        draw(*data, figure.subplots())
        figure.legend(loc="outside lower center", ncols=3)
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=blank)
    svg = text.getvalue()
    return svg[svg.index("<svg") :].replace(_INK, "currentColor")


def _styled(scores: Scores) -> Iterator[tuple[str, Score, dict[str, Any]]]:
    """A method keeps its colour and its marker in every plot."""
    for (name, score), colour, marker in zip(scores.items(), cycle(_COLOURS), cycle("osD^vPX*h")):
        yield name, score, {"color": colour, "marker": marker, "markersize": 8, "label": name}


def _against(scores: Scores, cost: str, axes: Axes) -> None:
    for _, score, style in _styled(scores):
        accuracy, (low, high) = score["accuracy"], score["interval"]
        bars = [[100 * max(accuracy - low, 0)], [100 * max(high - accuracy, 0)]]
        spent = score[f"{cost}_per_question"]
        axes.errorbar(spent, 100 * accuracy, bars, capsize=3, linestyle="", **style)
    axes.set(xlabel=f"{cost.capitalize()} per question", ylabel="Accuracy %, with 95% interval")
    axes.set_xlim(left=0)


def _handing_over(scores: Scores, axes: Axes) -> None:
    _curves(scores, "handing_over", "handed_over", axes)
    axes.set(xlabel="Least confident % handed to a person", ylabel="Accuracy % of the rest")


def _calibration(scores: Scores, axes: Axes) -> None:
    axes.plot([0, 100], [0, 100], color=_INK, linestyle=":", linewidth=1)
    _curves(scores, "bins", "confidence", axes)
    axes.set(xlabel="Confidence %, in tenths", ylabel="Accuracy %")


def _curves(scores: Scores, series: str, across: str, axes: Axes) -> None:
    for _, score, style in _styled(scores):
        if points := (score["calibration"] or {}).get(series):
            percents = ([100 * point[name] for point in points] for name in (across, "accuracy"))
            style["markersize"] = 4
            axes.plot(*percents, **style)
    axes.set_xlim(-2, 102)


def _by_round(debates: Scores, scores: Scores, axes: Axes) -> None:
    for name, score, style in _styled(scores):
        if name in debates:
            caps = [each["round"] for each in score["by_round"]]
            axes.plot(caps, [100 * each["accuracy"] for each in score["by_round"]], **style)
        elif name == BASELINE:
            axes.axhline(100 * score["accuracy"], color=style["color"], linestyle="--", label=name)
    axes.set(xlabel="Round cap", ylabel="Accuracy %", ylim=(0, 102))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _changes(score: Score, axes: Axes) -> None:
    bars = [(each, span) for each in score["by_round"] for span in ("within", "between")]
    names = [f"{span}\n{each['round']}" for each, span in bars]
    below = [0.0] * len(bars)
    for op, label, hatch, colour in (
        ("update", "updates", "//", _COLOURS[1]),
        ("add", "additions", "", _COLOURS[2]),
        ("prune", "prunes", "xx", _COLOURS[5]),
    ):
        heights = [each[span][op] for each, span in bars]
        axes.bar(names, heights, bottom=below, color=colour, hatch=hatch, label=label)
        below = [base + height for base, height in zip(below, heights, strict=True)]
    axes.set(xlabel="Round", ylabel="Changes per debate that reached it")
