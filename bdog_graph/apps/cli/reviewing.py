"""Taking a reviewer's decision at a terminal prompt."""

from __future__ import annotations

from typing import Any

from bdog_graph.apps.cli.output import err, report
from bdog_graph.apps.views.terminal import edit_view, review_view
from bdog_graph.base.result import Result, ReviewRequest
from bdog_graph.base.tables import field_of, path_of, tables_of
from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.notation import is_edit, parse_edit
from bdog_graph.errors import BdogError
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
  {0}{2} = VALUE    correct a cell
  {1}{2} = VALUE  add a row after the third
  {0} = not shown   remove that row
"""
_WITH_A_GRAPH = """
  round           debate one more round
  stop            end now, with the moderator's answer
Before any of these you may type:
  say TEXT        guidance for the debaters
  + cat           add; also  + cat: colour = black  and  + cat -> on -> mat
  - cat           prune, in the same three forms
  ~ cat becomes dog   rename.  End an edit with  # REASON  to give evidence."""


def prompt_for_decision(
    result: Result, request: ReviewRequest, earlier: Decision | None
) -> Decision | None:
    """None leaves the debate waiting. `earlier` was not taken; its edits need no retyping."""
    form = result.question.form or {}
    commands = "".join(
        _FOR_A_TABLE.format(path_of(n, 3), path_of(n, 3.1), f".{e}" * bool(e))
        for n, (e, *_) in list(tables_of(form).items())[:1]
    )
    commands += (_FOR_A_FORM if form else _ENDINGS) + (_WITH_A_GRAPH if request["graph"] else "")
    if earlier is None:
        err.print(review_view(result, request), commands)
    else:
        report(request["error"] or "", "red")
    draft: dict[str, Any] = {"request": request["id"], "edits": [], "guidance": "", "fields": {}}
    draft |= (
        {"edits": list(earlier.edits), "guidance": earlier.guidance, "fields": dict(earlier.fields)}
        if earlier
        else {}
    )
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


def _add_edit(line: str, draft: dict[str, Any], graph: Blueprint, size: int) -> None:
    """Tried at once, so that one mistyped name costs only its line."""
    try:
        edits = [*draft["edits"], parse_edit(line)]
        tried = apply_edits(graph, edits, author="", round=0, max_entities=size).whole()
    except BdogError as error:
        report(error.message, "red")
    else:
        draft["edits"] = edits
        err.print(edit_view(tried.edits[-1]))
