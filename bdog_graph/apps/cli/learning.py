"""`bdog learn`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import out, print_json, report, run
from bdog_graph.errors import BdogError


def learn(
    source: Annotated[
        Path | None, Argument(metavar="[FOLDER_OR_TABLE]", help="The labelled files.")
    ] = None,
    form: options.Form = None,
    gold: Annotated[
        Path | None, Option(metavar="FILE", help="A table of files and their right answers.")
    ] = None,
    forget: Annotated[
        bool, Option("--forget", help="Remove what was learned: for the --form, or else all.")
    ] = False,
    server: options.Server = None,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Take labels as decisions, with no model. With no files, show what has been learned."""
    from bdog_graph.apps.views.learned import learned_view
    from bdog_graph.apps.views.text import counted
    from bdog_graph.extraction.forms import load_form
    from bdog_graph.jobs import learning
    from bdog_graph.jobs.batch.items import Items

    options.check_server(server, None)
    locale, fields = options.settings_from(assignments).locale, load_form(form) if form else None
    if (source or gold) and (forget or not (source and gold and form)):
        raise BdogError("Give the files with their --form and --gold, or give --forget.")

    async def work() -> None:
        async with learning.own_records(server) as records:
            if forget:
                count = counted(await learning.forget(records, fields), "field")
                return out.print(f"Removed what was learned for {count}. Reviews' decisions stay.")
            if source and gold:
                items = Items(source.expanduser(), form=form)
                taken = await learning.take_labels(items, gold.expanduser(), locale, records)
                took = f"Took {counted(taken.labels, 'label')} of {counted(taken.files, 'file')}."
                report("\n".join([took, *taken.notes]))
            found = await learning.learned(records, fields)
        if as_json:
            return print_json([each.model_dump() for each in found])
        return out.print(learned_view(found))

    run(work())
