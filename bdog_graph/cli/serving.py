"""`bdog serve`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from bdog_graph.cli import options
from bdog_graph.cli.output import report


def serve(
    host: Annotated[
        str, Option(metavar="HOST", help="Other than loopback needs BDOG_TOKENS.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 picks a free one.")] = 2024,
    jobs: Annotated[int, Option(metavar="N", min=1, help="Debates at once.")] = 64,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
) -> None:
    """Run a LangGraph server. The settings given here are its defaults."""
    from bdog_graph.server import launch

    defaults = options.settings_from(
        assignments, model=model, rounds=rounds, debaters=debaters, seed=seed
    )
    launch.serve(host, port, jobs, defaults, report)
