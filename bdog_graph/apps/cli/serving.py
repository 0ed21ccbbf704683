"""`bdog serve` and `bdog mcp`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import report
from bdog_graph.errors import missing_extra


def serve(
    call: options.Call,
    host: Annotated[
        str,
        Option(
            metavar="HOST",
            help="The address to listen on. To let other machines in, also set BDOG_TOKENS.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(metavar="N", min=0, max=65535, help="The port to listen on. 0 picks a free one."),
    ] = 2024,
    jobs: Annotated[int, Option(metavar="N", min=1, help="How many debates may run at once.")] = 64,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
) -> None:
    """Serve the web page, the review queue and LangGraph's API.

    The settings given here are the defaults for its debates.
    """
    from bdog_graph.apps.server import launch

    launch.serve(host, port, jobs, options.settings_from(call), report)


def mcp(
    call: options.Call,
    root: Annotated[
        list[Path] | None,
        Option(
            metavar="FOLDER",
            help="A folder that the agent may read. Repeatable.  [default: the current one]",
        ),
    ] = None,
    method: options.Method = None,
    model: options.Model = None,
    assignments: options.Assignments = None,
) -> None:
    """Give another agent the tools ask and check, over MCP.

    The agent's MCP client starts this command, and talks to it on standard input and output.
    """
    if not find_spec("mcp"):
        raise missing_extra("mcp", "bdog mcp")
    from bdog_graph.apps.mcp_server import Roots, server_for
    from bdog_graph.base.settings import review_points

    settings = options.settings_from(call)
    review_points(settings.method)  # which refuses an unknown one
    server_for(Roots(root or []), settings).run()
