"""What precedents have learned, in a terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from bdog_graph.apps.views.text import plain
from bdog_graph.jobs.learning import Learned
from bdog_graph.limits import MIN_TRAINING_FILES


def learned_view(fields: Sequence[Learned]) -> RenderableType:
    if not fields:
        return plain("Nothing is learned yet. Review a batch, or give files, --form and --gold.")
    table = Table("Field", "Files", "Right", "Its value stands", box=None, pad_edge=False)
    for each in fields:
        right = (
            f"needs {MIN_TRAINING_FILES}"
            if each.right is None
            else f"{each.right / each.files:.0%}"
        )
        table.add_row(*map(plain, (each.question, str(each.files), right, ", ".join(each.signs))))
    return Group(table, plain("Right is for each of those files, tried without its own decision."))
