"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from bdog_graph.apps.cli.output import warn
from bdog_graph.errors import BdogError

if TYPE_CHECKING:
    from bdog_graph.base.settings import Settings

# A command only declares these options, and `settings_from` reads them from its `Call`.
_SETTINGS = ("method", "review", "threshold", "model", "rounds", "debaters", "seed", "cache")

Call = typer.Context
Id = Annotated[str, Argument(metavar="ID", help="A debate's id, or its first few characters.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Choices = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="An option. Repeatable; with none, the answer is free text."),
]
Form = Annotated[
    Path | None, Option(metavar="FILE", help="Several typed questions, in YAML or JSON.")
]
Context = Annotated[str | None, Option(metavar="TEXT", help="Background to the question.")]
Method = Annotated[str | None, Option(metavar="NAME", help="How to answer.  [default: bdog]")]
Review = Annotated[
    list[str] | None,
    Option(
        metavar="POINT",
        help="Wait for a person at blueprint, round, verdict, deadlock or unsure. Repeatable.",
    ),
]
Threshold = Annotated[
    float | None,
    Option(metavar="X", help="Below this confidence an answer is unsure.  [default: 0.8]"),
]
Concurrency = Annotated[
    int | None,
    Option(metavar="N", min=1, max=1024, help="Questions at once.  [default: 8; 16 for local:]"),
]
Server = Annotated[
    str | None, Option(metavar="URL", help="Run the debates on this LangGraph server.")
]
Rate = Annotated[float | None, Option(metavar="N", min=0.1, help="Model calls a minute, at most.")]
BudgetTokens = Annotated[
    int | None, Option(metavar="N", min=1, help="Stop after this many tokens.")
]
BudgetUsd = Annotated[
    float | None, Option(metavar="X", min=0, help="Stop after this many dollars.")
]
Model = Annotated[
    str | None,
    Option(metavar="SPEC", help="openai:NAME, google_genai:NAME or local:HUB_ID_OR_FOLDER."),
]
Rounds = Annotated[
    int | None, Option(metavar="N", help="The round cap.  [default: 3; adaptive: 1]")
]
Debaters = Annotated[int | None, Option(metavar="N", help="Debaters on each side.  [default: 1]")]
Seed = Annotated[int | None, Option(metavar="N", help="Make sampling repeatable.")]
Cache = Annotated[bool, Option("--cache", help="Reuse accepted replies to identical requests.")]
Metric = Annotated[
    Literal["exact", "relaxed", "anls", "vqa", "printed"] | None,
    Option(help="How free-text answers are scored.  [default: the data set's, or exact]"),
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="Such as question=query. Repeatable."),
]
LeftOut = Annotated[
    list[str] | None, Option("--leave-out", metavar="ID", help="Skip this row. Repeatable.")
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting. Repeatable.")
]


def settings_from(call: Call, *, uses_threshold: bool = False) -> Settings:
    """The settings that a command was given, by --set or by the options in `_SETTINGS`.

    `uses_threshold` says that --threshold has an effect there even without --review unsure.
    """
    from bdog_graph.base.settings import with_changes

    values: dict[str, object] = {}
    for assignment in call.params["assignments"] or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BdogError(f"--set takes KEY=VALUE, not '{assignment}'.")
        values[key.strip().replace("-", "_")] = value
    flags = {name: call.params.get(name) for name in _SETTINGS}
    flags |= {"review": ",".join(flags["review"]) if flags["review"] else None}
    flags |= {"cache": flags["cache"] or None}
    settings = with_changes(None, values | {k: v for k, v in flags.items() if v is not None})
    if flags["threshold"] is not None and "unsure" not in settings.review and not uses_threshold:
        warn("--threshold has no effect without --review unsure.")
    return settings


def check_server(server: str | None, rate: float | None) -> None:
    if server is not None and (rate or not server.startswith(("http://", "https://"))):
        raise BdogError("--server takes an http(s) address, and no --rate: lower --concurrency.")
