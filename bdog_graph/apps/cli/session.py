"""Seeing a debate through in a terminal: resuming it, prompting for reviews, showing its end."""

import sys
from typing import Any, NoReturn

from typer import Exit

from bdog_graph.api import aresume
from bdog_graph.apps.cli.output import FAILED, err, out, print_json, print_result, report, run
from bdog_graph.apps.cli.stored import stored_entries, stored_results
from bdog_graph.apps.views.listing import list_view
from bdog_graph.apps.views.terminal import Progress, edit_view, result_view, review_view
from bdog_graph.base.result import Result, ReviewRequest
from bdog_graph.base.tables import field_of, path_of, tables_of
from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.notation import is_edit, parse_edit
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.review.decision import Decision

_ACTIONS = {"approve": "approve", "round": "another_round", "stop": "stop"}
_ENDINGS = """\
  approve         go on as proposed
  answer TEXT     end with your own answer
  later           leave it waiting"""
_FOR_A_FORM = """\
  NAME = VALUE    correct a field; or  NAME = not shown
  approve         confirm the rest, and go on
  later           leave it waiting"""
_FOR_A_TABLE = """\
  {row}{column} = VALUE    correct a cell
  {new_row}{column} = VALUE  add a row after the third
  {row} = not shown   remove that row
"""
_WITH_A_GRAPH = """
  round           debate one more round
  stop            end now, with the moderator's answer
Before any of these you may type:
  say TEXT        guidance for the debaters
  + cat           add; also  + cat: colour = black  and  + cat -> on -> mat
  - cat           prune, in the same three forms
  ~ cat becomes dog   rename.  End an edit with  # REASON  to give evidence."""


def resume(debate_id: str, decision: Any = None) -> Result:
    progress = Progress(err, debate_id)
    return run(aresume(debate_id, decision, on_event=progress), progress.interrupted)


def resume_failed(as_json: bool) -> NoReturn:
    results, failed = [], stored_entries(status="failed")
    for stored in stored_results(failed):
        report(f"Debate {stored.id}", "dim")
        try:
            results.append(resume(stored.id))
            _report_failure(results[-1])
        except BdogError as error:
            results.append(stored)
            report(f"Error: {error}")
    if as_json:
        print_json(results)
    else:
        now = {e.id: {"status": e.status, "answer": e.answer_text} for e in results}
        entries = [each.model_copy(update=now[each.id]) for each in failed if each.id in now]
        view = list_view(entries, out.width) if entries else "No debate has failed."
        out.print(view, soft_wrap=True)
    raise Exit(FAILED if any(result.status == "failed" for result in results) else 0)


def conclude(result: Result, as_json: bool) -> NoReturn:
    _report_failure(result)
    if not as_json:
        err.print()
    print_result(result, result_view, as_json)
    raise Exit(FAILED if result.status == "failed" else 0)


def _report_failure(result: Result) -> None:
    if result.error:
        report(f"Error: {result.error.message}")


def reviewed(result: Result) -> Result:
    """On a terminal, ask for each decision. Elsewhere the debate is left waiting."""
    refused = None
    while result.review and sys.stdin.isatty() and sys.stderr.isatty():
        decision = _prompt(result, result.review, refused)
        if decision is None:
            break
        result = resume(result.id, decision)
        refused = decision if result.review and result.review["error"] else None
    return result


def _prompt(result: Result, request: ReviewRequest, refused: Decision | None) -> Decision | None:
    """Returns None to leave the debate waiting. A `refused` decision's edits need no retyping."""
    form = result.question.form or {}
    commands = _commands(form, has_a_graph=bool(request["graph"]))
    draft: dict[str, Any] = {"request": request["id"], "edits": [], "guidance": "", "fields": {}}
    if refused:
        report(request["error"] or "", "red")
        draft.update(edits=refused.edits, guidance=refused.guidance, fields=dict(refused.fields))
    else:
        err.print(review_view(result, request), commands)
    while True:
        try:
            line = err.input("review> ").strip()
        except (EOFError, KeyboardInterrupt):
            return None
        command, _, rest = line.partition(" ")
        if line == "later":
            return None
        if line in _ACTIONS:
            return Decision.model_validate({**draft, "action": _ACTIONS[line]})
        name, equals, text = line.partition("=")
        if equals and field_of(name.strip(), form) in form:
            draft["fields"][name.strip()] = text.strip()
            continue
        if command == "answer" and rest:
            return Decision(**draft, answer=rest)
        if command == "say" and rest and request["graph"]:
            draft["guidance"] = f"{draft['guidance']} {rest}".strip()
        elif is_edit(line) and request["graph"]:
            _add_edit(line, draft, Blueprint(**request["graph"]), result.settings.max_entities)
        else:
            err.print(commands)


def _commands(form: Form, *, has_a_graph: bool) -> str:
    """What a reviewer may type. A form's first table serves as the example for cells."""
    commands = _FOR_A_FORM if form else _ENDINGS
    if tables := tables_of(form):
        name, (first, *_) = next(iter(tables.items()))
        row, new_row, column = path_of(name, 3), path_of(name, 3.1), f".{first}" if first else ""
        commands = _FOR_A_TABLE.format(row=row, new_row=new_row, column=column) + commands
    return commands + _WITH_A_GRAPH if has_a_graph else commands


def _add_edit(line: str, draft: dict[str, Any], graph: Blueprint, size: int) -> None:
    """Tries the edit at once, so that a mistyped name loses only this line."""
    try:
        edits = [*draft["edits"], parse_edit(line)]
        tried = apply_edits(graph, edits, author="", round=0, max_entities=size).whole()
    except BdogError as error:
        report(error.message, "red")
    else:
        draft["edits"] = edits
        err.print(edit_view(tried.edits[-1]))
