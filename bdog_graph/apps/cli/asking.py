"""`bdog ask`, `bdog resume`, `bdog correct` and `bdog check`."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bdog_graph.apps.cli import options
from bdog_graph.apps.cli.output import err, print_json, print_result, run
from bdog_graph.apps.cli.stored import with_debates
from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.errors import BdogError


def ask(
    call: options.Call,
    question: Annotated[str | None, Argument(metavar="[QUESTION]")] = None,
    image: Annotated[
        list[str] | None, Option(metavar="PATH", help="A picture or a PDF. Repeatable.")
    ] = None,
    form: options.Form = None,
    choice: options.Choices = None,
    context: options.Context = None,
    expect: Annotated[
        list[str] | None,
        Option(
            metavar="ANSWER", help="An answer to verify, or a form's NAME=VALUE. No model sees it."
        ),
    ] = None,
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
    from bdog_graph.apps.cli import session
    from bdog_graph.apps.views.terminal import Progress
    from bdog_graph.blueprint.graph import Blueprint

    settings = options.settings_from(call, uses_threshold=form is not None)
    if question is None and form is None:
        raise BdogError("Give a question, or --form FILE.")
    if question and not image and os.path.isfile(question):
        asked = "--form FORM" if form else "QUESTION"
        raise BdogError(f"{question} is a file. Write: bdog ask {asked} --image FILE")
    start_from = parse_file(blueprint, Blueprint.from_text) if blueprint else None
    pairs = [each.partition("=") if form else ("", "=", each) for each in expect or []]
    key = {name.strip(): text for name, equals, text in pairs if equals}
    if len(key) < len(pairs):
        raise BdogError("Give --expect once, or as NAME=VALUE once for each field of a form.")
    progress = Progress(err)
    work = aask(
        question,
        image,
        choice,
        form=form,
        context=context,
        settings=settings,
        blueprint=start_from,
        expect=key or None,
        id=debate_id,
        on_event=progress,
    )
    session.conclude(session.reviewed(run(work, progress.interrupted)), as_json)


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
    from bdog_graph.apps.cli import session

    if failed == (debate_id is not None):
        raise BdogError("Give a debate's id, or --failed.")
    if failed + (approve or bool(field)) + (answer is not None) + (decision is not None) > 1:
        raise BdogError("Give only one of --approve, --answer, --field, --decision and --failed.")
    if debate_id is None:
        session.resume_failed(as_json)
    sent: Any = {"action": "approve"} if approve else None if answer is None else {"answer": answer}
    if field:
        if not all("=" in each for each in field):
            raise BdogError('--field takes NAME=VALUE, such as total=7.00 or "total=not shown".')
        pairs = [each.partition("=") for each in field]
        sent = {"fields": {name.strip(): text for name, _, text in pairs}}
    sent = parse_file(decision, parse_json) if decision else sent
    if request and sent is None:
        raise BdogError("--request goes with --approve, --answer, --field or --decision.")
    if request and isinstance(sent, dict):
        sent["request"] = request
    result = session.resume(debate_id, sent)
    if result.review and result.review["error"] and (sent or decision):
        if as_json:
            print_json(result)
        raise BdogError(f"{result.review['error']} The debate is still waiting.")
    session.conclude(result if sent or decision else session.reviewed(result), as_json)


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
    from bdog_graph.apps.cli.session import conclude
    from bdog_graph.review.decision import default_reviewer, read_decision

    pairs = [each.partition("=") if answer is None else (each, "=", answer) for each in field or []]
    if (answer is None and not pairs) or not all(equals for _, equals, _ in pairs):
        raise BdogError("Give --answer TEXT, or --field NAME=VALUE once for each field.")
    fields = {name.strip(): text for name, _, text in pairs}
    given = {"fields": fields} if fields else {"answer": answer}
    decision = read_decision({"reviewer": default_reviewer(), **given})
    conclude(with_debates(lambda debates: debates.correct(debate_id, decision)), as_json)


def check(
    call: options.Call,
    files: Annotated[list[str], Argument(metavar="FILE...", help="A picture or a PDF.")],
    form: Annotated[Path, Option(metavar="FILE", help="The questions, in YAML or JSON.")],
    answers: Annotated[Path, Option(metavar="FILE", help="Each field's answer, in JSON.")],
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="locale=NAME", help="How the file prints numbers and dates."),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check answers from anywhere against a file's text, with no model."""
    from bdog_graph.apps.views.terminal import check_view
    from bdog_graph.checking import acheck

    settings = options.settings_from(call)
    if others := settings.model_fields_set - {"locale"}:
        raise BdogError(f"A check has no use for the setting {min(others)}. It takes only locale.")
    result = run(acheck(files, form=form, answers=answers, locale=settings.locale))
    print_result(result, check_view, as_json)
