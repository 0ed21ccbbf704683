"""`bdog check`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import out, print_json, run
from bdog_graph.errors import BdogError


def check(
    files: Annotated[list[str], Argument(metavar="FILE...", help="A picture or a PDF.")],
    form: Annotated[Path, Option(metavar="FILE", help="The questions, in YAML or JSON.")],
    answers: Annotated[Path, Option(metavar="FILE", help="Each field's answer, in JSON.")],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="locale=NAME", help="How the file prints numbers and dates."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check answers from anywhere against a file's text, with no model."""
    from bdog_graph.apps.views.terminal import check_view
    from bdog_graph.checking import acheck

    settings = options.settings_from(assignments)
    if others := settings.model_fields_set - {"locale"}:
        raise BdogError(f"A check has no use for the setting {min(others)}. It takes only locale.")
    result = run(acheck(files, form=form, answers=answers, locale=settings.locale))
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        out.print(check_view(result))
