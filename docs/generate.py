"""Writes the reference of commands and of settings from the code. Run it after changing either."""

from pathlib import Path

import typer

from bdog_graph import Settings
from bdog_graph.apps.cli import app

GENERATED = "<!-- Written by docs/generate.py. Change the code, and run that again. -->\n"
BY_THE_METHOD_OR_MACHINE = {"tools": "all that are installed", "rounds": "`3`"}


def table(*rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows]
    lines.insert(1, " | ".join("---" for _ in rows[0]))
    return "".join(f"| {line} |\n" for line in lines)


def commands():
    page = f"{GENERATED}# Commands\n\nEach command prints the same with `--help`.\n"
    for name, command in typer.main.get_command(app).commands.items():
        context = typer.Context(command, info_name=f"bdog {name}")
        helps = filter(None, (each.get_help_record(context) for each in command.params))
        rows = [(f"`{given.partition(' <')[0]}`", " ".join(said.split())) for given, said in helps]
        usage = " ".join([context.info_name, *command.collect_usage_pieces(context)])
        page += f"\n## bdog {name}\n\n{command.help}\n\n```text\n{usage}\n```\n\n"
        page += table(("You give", "What it means"), *rows)
    return page


def settings():
    def default(name, value):
        shown = "" if value in (None, []) else f"`{str(value).lower()}`"
        return BY_THE_METHOD_OR_MACHINE.get(name, shown)

    rows = [
        (
            f"`{name}`",
            default(name, value),
            " ".join(Settings.model_fields[name].description.split()),
        )
        for name, value in Settings()
    ]
    return (
        f"{GENERATED}# Settings\n\n"
        "In a terminal, give a setting as `--set NAME=VALUE`, with commas between the items of a "
        "list. In Python, give it by name, as in `ask(..., rounds=2)`, or in a `Settings`. On a "
        "server, put it in the run's `context`. A debate keeps its settings, so they still hold "
        "when it is resumed.\n\n" + table(("Setting", "Default", "What it means"), *rows)
    )


PAGES = {"commands.md": commands, "settings.md": settings}

if __name__ == "__main__":
    for file, make in PAGES.items():
        Path(__file__).with_name(file).write_text(make(), "utf-8")
