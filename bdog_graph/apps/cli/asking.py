"""`bdog ask`, `bdog resume` and `bdog correct`."""

from __future__ import annotations

import os
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Exit, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import FAILED, err, out, print_json, report, run
from bdog_graph.errors import BdogError

if TYPE_CHECKING:
    from bdog_graph.apps.views.terminal import Progress
    from bdog_graph.base.result import Result


def ask(
    question: Annotated[str | None, Argument(metavar="[QUESTION]")] = None,
    image: Annotated[
        list[str] | None, Option(metavar="PATH", help="A picture or a PDF. Repeatable.")
    ] = None,
    form: options.Form = None,
    choice: options.Choices = None,
    context: options.Context = None,
    method: options.Method = None,
    review: options.Review = None,
    threshold: options.Threshold = None,
    blueprint: Annotated[Path | None, Option(metavar="FILE", help="Start from this graph.")] = None,
    debate_id: Annotated[str | None, Option("--id", metavar="ID", help="Name the debate.")] = None,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    cache: options.Cache = False,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question, or fill in a form."""
    from bdog_graph.api import aask
    from bdog_graph.apps.views.terminal import Progress
    from bdog_graph.base.files import parse_file
    from bdog_graph.blueprint.graph import Blueprint

    settings = options.settings_from(
        assignments,
        marks_doubt=form is not None,
        method=method,
        review=review and ",".join(review),
        threshold=threshold,
        model=model,
        rounds=rounds,
        debaters=debaters,
        seed=seed,
        cache=cache or None,
    )
    if question is None and form is None:
        raise BdogError("Give a question, or --form FILE.")
    if question and not image and os.path.isfile(question):
        asked = "--form FORM" if form else "QUESTION"
        raise BdogError(f"{question} is a file. Write: bdog ask {asked} --image FILE")
    start_from = parse_file(blueprint, Blueprint.from_text) if blueprint else None
    progress = Progress(err)
    work = aask(
        question,
        image,
        choice,
        form=form,
        context=context,
        settings=settings,
        blueprint=start_from,
        id=debate_id,
        on_event=progress,
    )
    _conclude(_reviewed(_follow(work, progress)), as_json)


def resume(
    debate_id: Annotated[
        str | None, Argument(metavar="[ID]", help="The debate to go on with.")
    ] = None,
    approve: Annotated[bool, Option("--approve", help="Approve what waits for review.")] = False,
    answer: Annotated[str | None, Option(metavar="TEXT", help="End it with this answer.")] = None,
    field: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Correct a field, and confirm the rest. Repeatable."),
    ] = None,
    decision: Annotated[Path | None, Option(metavar="FILE", help="A decision, as JSON.")] = None,
    request: Annotated[
        str | None, Option(metavar="ID", help="Decide only if this request is the one that waits.")
    ] = None,
    failed: Annotated[bool, Option("--failed", help="Resume every debate that failed.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Go on with a debate that was interrupted, failed, or waits for review."""
    from bdog_graph.base.files import parse_file, parse_json

    if failed == (debate_id is not None):
        raise BdogError("Give a debate's id, or --failed.")
    if failed + (approve or bool(field)) + (answer is not None) + (decision is not None) > 1:
        raise BdogError("Give only one of --approve, --answer, --field, --decision and --failed.")
    if debate_id is None:
        _resume_failed(as_json)
    sent: Any = {"action": "approve"} if approve else None if answer is None else {"answer": answer}
    if field:
        if not all("=" in each for each in field):
            raise BdogError('--field takes NAME=VALUE, such as total=7.00 or "total=not shown".')
        sent = {
            "fields": {name.strip(): text for name, _, text in (f.partition("=") for f in field)}
        }
    sent = parse_file(decision, parse_json) if decision else sent
    if request and sent is None:
        raise BdogError("--request goes with --approve, --answer, --field or --decision.")
    if request and isinstance(sent, dict):
        sent["request"] = request
    result = _resume(debate_id, sent)
    if result.review and result.review["error"] and (sent or decision):
        if as_json:
            print_json(result.model_dump(mode="json"))
        raise BdogError(f"{result.review['error']} The debate is still waiting.")
    _conclude(result if sent or decision else _reviewed(result), as_json)


def correct(
    debate_id: options.Id,
    answer: Annotated[
        str | None, Option(metavar="TEXT", help='The right answer, or "not shown".')
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(metavar="NAME[=VALUE]", help="Of a form, or a cell such as lines[3].amount."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Change the answer of a debate that has ended. Its record keeps both."""
    from bdog_graph.apps.cli.stored import with_debates
    from bdog_graph.review.decision import default_reviewer, read_decision

    pairs = [each.partition("=") if answer is None else (each, "=", answer) for each in field or []]
    if (answer is None and not pairs) or not all(equals for _, equals, _ in pairs):
        raise BdogError("Give --answer TEXT, or --field NAME=VALUE once for each field.")
    fields = {name.strip(): text for name, _, text in pairs}
    given = {"fields": fields} if fields else {"answer": answer}
    decision = read_decision({"reviewer": default_reviewer(), **given})
    _conclude(with_debates(lambda debates: debates.correct(debate_id, decision)), as_json)


def _resume(debate_id: str, decision: Any = None) -> Result:
    from bdog_graph.api import aresume
    from bdog_graph.apps.views.terminal import Progress

    progress = Progress(err)
    progress.debate_id = debate_id
    return _follow(aresume(debate_id, decision, on_event=progress), progress)


def _reviewed(result: Result) -> Result:
    """On a terminal, ask for each decision. Elsewhere the debate is left waiting."""
    from bdog_graph.apps.cli.reviewing import prompt_for_decision

    not_taken = None
    while result.review and sys.stdin.isatty() and sys.stderr.isatty():
        decision = prompt_for_decision(result, result.review, not_taken)
        if decision is None:
            break
        result = _resume(result.id, decision)
        not_taken = decision if result.review and result.review["error"] else None
    return result


def _resume_failed(as_json: bool) -> NoReturn:
    from bdog_graph.apps.cli.stored import stored_entries, stored_results
    from bdog_graph.apps.views.listing import list_view

    results, failed = [], stored_entries(status="failed")
    for stored in stored_results(failed):
        report(f"Debate {stored.id}", "dim")
        try:
            results.append(_resume(stored.id))
            _report_failure(results[-1])
        except BdogError as error:
            results.append(stored)
            report(f"Error: {error}")
    if as_json:
        print_json([result.model_dump(mode="json") for result in results])
    else:
        now = {result.id: result for result in results}
        entries = [
            entry.model_copy(update={"status": result.status, "answer": result.answer_text})
            for entry in failed
            if (result := now.get(entry.id))
        ]
        out.print(
            list_view(entries, out.width) if entries else "No debate has failed.", soft_wrap=True
        )
    raise Exit(FAILED if any(result.status == "failed" for result in results) else 0)


def _follow(work: Coroutine[Any, Any, Result], progress: Progress) -> Result:
    from bdog_graph.apps.views.terminal import resume_command

    def hint() -> str:
        started = progress.debate_id
        return f"Stopped. Go on with: {resume_command(started)}" if started else "Stopped."

    return run(work, hint)


def _report_failure(result: Result) -> None:
    if result.error:
        report(f"Error: {result.error.message}")


def _conclude(result: Result, as_json: bool) -> None:
    from bdog_graph.apps.views.terminal import result_view

    _report_failure(result)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        err.print()
        out.print(result_view(result))
    raise Exit(FAILED if result.status == "failed" else 0)
