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
FORM_HELP = "A form: named questions with their types, in YAML or JSON, or a JSON Schema."

Call = typer.Context
Id = Annotated[
    str, Argument(metavar="ID", help="A debate's id from `bdog list`, or its first few characters.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of text.")]

# The question.
Choices = Annotated[
    list[str] | None,
    Option(
        metavar="TEXT", help="A possible answer. Repeat it for each, or give none for free text."
    ),
]
Form = Annotated[Path | None, Option(metavar="FILE", help=FORM_HELP)]
Context = Annotated[
    str | None, Option(metavar="TEXT", help="Background that the model is told with the question.")
]

# Settings.
Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How to answer: bdog (a full debate), adaptive (a debate only if in doubt), direct "
        "(one call), cot, ddcot, self-correct, vote, mad, graph-only, or your own "
        "FILE.py:FUNCTION.  [default: bdog]",
    ),
]
Review = Annotated[
    list[str] | None,
    Option(
        metavar="WHEN",
        help="When to wait for a person: unsure (if an answer is below --threshold), verdict "
        "(before any answer is final), blueprint (after the first graph), round (after each) or "
        "deadlock (if the sides never agree). Repeatable.",
    ),
]
Threshold = Annotated[
    float | None,
    Option(
        metavar="X", help="An answer below this confidence, from 0 to 1, is unsure.  [default: 0.8]"
    ),
]
Model = Annotated[
    str | None,
    Option(
        metavar="PROVIDER:NAME",
        help="The model, such as openai:gpt-5.4, google_genai:NAME, ollama:NAME or "
        "local:HUB_ID_OR_FOLDER.  "
        "[default: BDOG_MODEL; else that of the provider whose key is set; else a small local one]",
    ),
]
Rounds = Annotated[
    int | None, Option(metavar="N", help="The most rounds of debate.  [default: 3; adaptive: 1]")
]
Debaters = Annotated[int | None, Option(metavar="N", help="Debaters on each side.  [default: 1]")]
Seed = Annotated[int | None, Option(metavar="N", help="A random seed, to make replies repeatable.")]
Cache = Annotated[bool, Option("--cache", help="Reuse the model's replies to identical requests.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any other setting, such as tools=none. Repeatable."),
]
Locale = Annotated[
    list[str] | None,
    Option("--set", metavar="locale=NAME", help="How files print numbers and dates, as in de_DE."),
]

# Running many debates.
Concurrency = Annotated[
    int | None,
    Option(
        metavar="N",
        min=1,
        max=1024,
        help="How many questions to ask at once.  [default: 8; 16 for a local: model]",
    ),
]
Server = Annotated[
    str | None, Option(metavar="URL", help="Work on this server, with the token in BDOG_TOKEN.")
]
Rate = Annotated[float | None, Option(metavar="N", min=0.1, help="The most model calls a minute.")]
BudgetTokens = Annotated[
    int | None, Option(metavar="N", min=1, help="Stop at this many tokens, counting earlier runs.")
]
BudgetUsd = Annotated[
    float | None,
    Option(metavar="X", min=0, help="Stop at this many dollars, counting earlier runs."),
]

# Scoring.
Gold = Annotated[
    Path | None,
    Option(
        metavar="TABLE",
        help="The right answers: a column 'file', and one for each field or one named 'answer'.",
    ),
]
Metric = Annotated[
    Literal["exact", "relaxed", "anls", "vqa", "printed"] | None,
    Option(
        help="How free text is scored: exact (the same answer), relaxed (a number may be 5% off), "
        "anls or vqa (part credit, as in DocVQA and VQA), or printed (the same value, or letters "
        "and digits).  [default: the benchmark's own; printed for a form; otherwise exact]"
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=THEIRS",
        help="Your name for a column: question=query reads questions from 'query'. Repeatable.",
    ),
]
LeftOut = Annotated[
    list[str] | None,
    Option("--leave-out", metavar="ID", help="Skip the row with this id. Repeatable."),
]


def named_values(given: list[str] | None, usage: str) -> dict[str, str]:
    """Reads a repeated NAME=VALUE option. `usage` begins the error for any other text."""
    values = {}
    for each in given or []:
        name, equals, value = each.partition("=")
        if not equals:
            raise BdogError(f"{usage}, not '{each}'.")
        values[name.strip()] = value
    return values


def settings_from(call: Call, *, uses_threshold: bool = False) -> Settings:
    """The settings that a command was given, by --set or by the options in `_SETTINGS`.

    `uses_threshold` says that --threshold has an effect there even without --review unsure.
    """
    from bdog_graph.base.settings import with_changes

    assigned = named_values(call.params["assignments"], "--set takes KEY=VALUE")
    values = {key.replace("-", "_"): value for key, value in assigned.items()}
    flags = {name: call.params.get(name) for name in _SETTINGS}
    flags["review"] = ",".join(flags["review"] or []) or None
    flags["cache"] = flags["cache"] or None  # so that its absence does not undo --set cache=true
    settings = with_changes(None, values | {k: v for k, v in flags.items() if v is not None})
    if flags["threshold"] is not None and "unsure" not in settings.review and not uses_threshold:
        warn("--threshold has no effect without --review unsure.")
    return settings


def check_server(server: str | None, rate: float | None) -> None:
    if server is not None and (rate or not server.startswith(("http://", "https://"))):
        raise BdogError("--server takes an http(s) address, and no --rate: lower --concurrency.")
