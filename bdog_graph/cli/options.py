"""Options that several commands share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bdog_graph.errors import BdogError

if TYPE_CHECKING:
    from bdog_graph.settings import Settings

Id = Annotated[str, Argument(metavar="ID", help="A debate's id, or its first few characters.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Model = Annotated[
    str | None,
    Option(metavar="SPEC", help="openai:NAME, google_genai:NAME or local:HUB_ID_OR_FOLDER."),
]
Rounds = Annotated[int | None, Option(metavar="N", help="The round cap.  [default: 3]")]
Debaters = Annotated[int | None, Option(metavar="N", help="Debaters on each side.  [default: 1]")]
Seed = Annotated[int | None, Option(metavar="N", help="Make sampling repeatable.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting. Repeatable.")
]


def settings_from(assignments: list[str] | None, **flags: object) -> Settings:
    from bdog_graph.settings import with_changes

    values: dict[str, object] = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BdogError(f"--set takes KEY=VALUE, not '{assignment}'.")
        values[key.strip().replace("-", "_")] = value
    return with_changes(None, values | {k: v for k, v in flags.items() if v is not None})
