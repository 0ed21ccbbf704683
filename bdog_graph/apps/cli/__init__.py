"""The `bdog` command: arguments in, views out. Commands import what they need when they run."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from bdog_graph.apps.cli import asking, batching, evaluating, serving, stored
from bdog_graph.apps.cli.output import BAD_INPUT, FAILED, prepare_output, report
from bdog_graph.base.background import collecting_seldom
from bdog_graph.errors import BdogError

app = typer.Typer(
    help="Ask about a picture or a document, and get an answer that shows its evidence.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(asking.ask)
app.command()(asking.check)
app.command()(asking.resume)
app.command()(asking.correct)
app.command("list")(stored.list_debates)
app.command()(stored.show)
app.command()(stored.delete)
app.command()(stored.prune)
app.command()(batching.batch)
app.command()(batching.audit)
app.command()(batching.learn)
app.command("eval")(evaluating.evaluate)
app.command()(evaluating.score)
app.command()(evaluating.compare)
app.command()(evaluating.export)
app.command()(serving.serve)
app.command()(serving.mcp)


def _print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        from importlib.metadata import version

        print(f"bdog {version('bdog-graph')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declares the options of `bdog` itself."""


def main() -> None:
    prepare_output()
    atexit.register(_skip_the_last_collection)
    try:
        with collecting_seldom():
            app(prog_name="bdog")
    except BdogError as error:
        report(f"Error: {error}")
        sys.exit(BAD_INPUT if error.kind in ("input", "setup", "again") else FAILED)


def _skip_the_last_collection() -> None:
    """Exits sooner by skipping the final garbage collection, which only PyTorch depends on."""
    if "torch" not in sys.modules:
        gc.freeze()
