"""An evaluation's scores as tables, for the terminal and for its report."""

from collections.abc import Sequence

from rich.console import Group

from bdog_graph.apps.views.tables import Rows, table_view, without_empty_columns
from bdog_graph.apps.views.text import plain
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.outcome import OWN
from bdog_graph.jobs.evaluation.scores import Score

_FEW = 8  # a terminal leaves out a category that has more values
_OPS = ("update", "add", "prune")


def evaluation_view(scores: dict[str, Score]) -> Group:
    tables = {
        "": [{"Method": name, **_headline(s, s["against_direct"])} for name, s in scores.items()],
        "Per question": [{"Method": name, **_costs(score)} for name, score in scores.items()],
    }
    return _report(tables | _analyses(scores) | _categories(scores, _FEW), scores)


def report_tables(scores: dict[str, Score]) -> dict[str, Rows]:
    """The tables of report.html, by title. They are wider than the terminal's."""
    summary = [
        {"Method": name, **_headline(s, s["against_direct"]), **_costs(s)}
        for name, s in scores.items()
    ]
    tables = {"": summary} | _analyses(scores) | _categories(scores, None)
    return {title: without_empty_columns(rows) for title, rows in tables.items() if rows}


def _analyses(scores: dict[str, Score]) -> dict[str, Rows]:
    calibrated = {name: s["calibration"] for name, s in scores.items() if s["calibration"]}
    return {
        "Confidence": [
            {
                "Method": name,
                "Surest half right %": _percent(figures["surest_half"]),
                "Calibration error, points": _percent(figures["error"]),
            }
            for name, figures in calibrated.items()
        ],
        "Thresholds for --review unsure (fitted to these questions)": [
            {"Method": name, **_suggestion(each)}
            for name, figures in calibrated.items()
            for each in figures["suggested"]
            if each["threshold"] is not None or name == "adaptive"
        ],
        "From the first answer to the last": [
            {"Method": name, "Fixed": str(pair["fixed"]), "Broken": str(pair["broken"])}
            for name, score in scores.items()
            if (pair := score["against_first_answer"])
        ],
        "By round (changes are updates / additions / prunes per debate)": [
            {"Method": name, **_round(each)}
            for name, score in scores.items()
            if score["stop_reasons"]
            for each in score["by_round"]
        ],
        "By where the blueprint came from": [
            {
                "Method": name,
                "Blueprint": source,
                "N": str(rate["questions"]),
                "Accuracy %": _accuracy(rate),
            }
            for name, score in scores.items()
            for source, rate in score["by_blueprint"].items()
            if any(each != OWN for each in score["by_blueprint"])
        ],
    }


def predictions_view(score: Score) -> Group:
    scores = {"Accuracy": score}
    return _report({"": [_headline(score, None)], **_categories(scores, _FEW)}, {"": score})


def comparison_rows(compared: Sequence[Score], by: Sequence[str] = ()) -> Rows:
    """Each value of the categories `by` gets a column."""
    known = dict.fromkeys(name for score in compared for name in score["categories"])
    if unknown := set(by) - known.keys():
        raise BdogError(
            f"No run has the category '{min(unknown)}'. They have: {', '.join(known) or 'none'}."
        )
    values = dict.fromkeys((n, v) for n in by for s in compared for v in s["categories"].get(n, {}))

    def accuracy(score: Score, name: str, value: str) -> str:
        return _percent(score["categories"].get(name, {}).get(value, {}).get("accuracy"))

    return [
        {
            "Run": score["run"],
            "Method": score["method"],
            "Settings": score["settings"],
            **{f"{name}: {value}": accuracy(score, name, value) for name, value in values},
            **_headline(score, score["against"]),
            "Against": score["against"]["reference"] if score["against"] else "",
            "Pairs": str(score["against"]["questions"]) if score["against"] else "0",
            **_costs(score),
        }
        for score in compared
    ]


def comparison_view(rows: Rows) -> Group:
    """In several tables, since one would not fit a terminal."""
    parts = {
        "": ("N", "Accuracy % (95% interval)", "CircularEval %", "Unanswered"),
        "Paired tests": ("Against", "Fixed", "Broken", "p", "Pairs"),
        "Per question": ("Settings", "Calls", "Tokens", "USD", "Seconds"),
    }
    if categories := tuple(name for name in rows[0] if ": " in name):
        parts["Accuracy % by category"] = categories
    tables = {
        title: [{name: row[name] for name in ("Run", "Method", *names)} for row in rows]
        for title, names in parts.items()
    }
    return _report(tables, {})


def _report(tables: dict[str, Rows], scores: dict[str, Score]) -> Group:
    notes = []
    for name, score in scores.items():
        label = f"{name}: " if name else ""
        if causes := ", ".join(f"{n} {kind}" for kind, n in score["unanswered_by_cause"].items()):
            notes.append(plain(f"{label}unanswered, and counted as wrong: {causes}."))
        if score.get("pending"):
            notes.append(plain(f"{label}{score['pending']} questions are still to do."))
    return Group(*(table_view(rows, title) for title, rows in tables.items() if rows), *notes)


def _percent(share: float | None, interval: Sequence[float] | None = None) -> str:
    if share is None:
        return ""
    span = f" ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})" if interval else ""
    return f"{100 * share:.1f}{span}"


def _accuracy(rate: Score) -> str:
    return _percent(rate["accuracy"], rate["interval"])


def _headline(score: Score, against: Score | None) -> dict[str, str]:
    return {
        "N": str(score["questions"]),
        "Accuracy % (95% interval)": _accuracy(score),
        "CircularEval %": _percent(score["circular_accuracy"], score["circular_interval"]),
        "Unanswered": str(score["unanswered"]),
        "Fixed": str(against["fixed"]) if against else "",
        "Broken": str(against["broken"]) if against else "",
        "p": f"{against['p_value']:.3f}" if against else "",
    }


def _costs(score: Score) -> dict[str, str]:
    cost = score["cost_per_question"]
    return {
        "Calls": f"{score['calls_per_question']:.1f}",
        "Tokens": f"{score['tokens_per_question']:.0f}",
        "USD": "" if cost is None else f"{cost:.5f}",
        "Seconds": "cached" if (time := score["seconds_per_question"]) is None else f"{time:.2f}",
    }


def _suggestion(cut: Score) -> dict[str, str]:
    return {
        "Target %": f"{100 * cut['target']:g}",
        "Threshold": "none reaches it" if cut["threshold"] is None else f"{cut['threshold']:g}",
        "Handed over %": _percent(cut["handed_over"]),
        "The rest right %": _accuracy(cut),
    }


def _round(each: Score) -> dict[str, str]:
    changes = {
        name.capitalize(): " / ".join(f"{each[name][op]:.2f}" for op in _OPS) if each[name] else ""
        for name in ("within", "between")
    }
    counts = {"Round": str(each["round"]), "Debates": str(each["debates"])}
    return {**counts, "Accuracy %": _percent(each["accuracy"]), **changes}


def _categories(scores: dict[str, Score], most: int | None) -> dict[str, Rows]:
    """A table for each category. `most` leaves out those with more values, and all intervals."""

    def cell(rate: Score | None) -> str:
        return "" if rate is None else _percent(rate["accuracy"]) if most else _accuracy(rate)

    return {
        f"Accuracy % per row, by {column}": [
            {column: value, "N": str(rate["questions"])}
            | {name: cell(s["categories"].get(column, {}).get(value)) for name, s in scores.items()}
            for value, rate in values.items()
        ]
        for column, values in next(iter(scores.values()))["categories"].items()
        if 1 < len(values) <= (most or len(values))
    }
