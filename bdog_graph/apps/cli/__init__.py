"""The `bdog` command: arguments in, views out. Commands import what they need when they run."""

import atexit
import gc
import sys

import typer

from bdog_graph.apps.cli import asking, batching, evaluating, serving, stored
from bdog_graph.apps.cli.output import BAD_INPUT, FAILED, prepare_output, report
from bdog_graph.base.background import collecting_seldom
from bdog_graph.errors import BdogError

app = typer.Typer(
    help="Vision models answer a question about an image by debating on a small graph.",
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
