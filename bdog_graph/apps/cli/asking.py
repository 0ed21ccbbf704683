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

_FIELD_USAGE = '--field takes NAME=VALUE, such as total=7.00 or "total=not shown"'


def ask(
    call: options.Call,
    question: Annotated[
        str | None, Argument(metavar="QUESTION", help="What to ask, unless you give --form.")
    ] = None,
    image: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A picture or a PDF to ask about. Repeatable."),
    ] = None,
    form: options.Form = None,
    choice: options.Choices = None,
    context: options.Context = None,
    expect: Annotated[
        list[str] | None,
        Option(
            metavar="ANSWER",
            help="The answer that you expect, to compare with the debate's. No model sees it. "
            "For a form, give NAME=VALUE once for each field.",
        ),
    ] = None,
    method: options.Method = None,
    review: options.Review = None,
    threshold: options.Threshold = None,
    blueprint: Annotated[
        Path | None,
        Option(metavar="FILE", help="A graph in JSON, to debate in place of the model's first."),
    ] = None,
    debate_id: Annotated[
        str | None,
        Option("--id", metavar="ID", help="A name for the debate, in place of a random id."),
    ] = None,
    model: options.Model = None,
    rounds: options.Rounds = None,
    debaters: options.Debaters = None,
    seed: options.Seed = None,
    cache: options.Cache = False,
    assignments: options.Assignments = None,
    as_json: options.AsJson = False,
) -> None:
    """Answer a question about a picture or a PDF, or fill in a form."""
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
    key = {"": expect[0]} if expect else {}
    if form:
        key = options.named_values(expect, "For a form, --expect takes NAME=VALUE")
    if len(key) < len(expect or []):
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
        str | None,
        Argument(metavar="ID", help="The debate's id from `bdog list`, unless --failed."),
    ] = None,
    approve: Annotated[bool, Option("--approve", help="Approve what waits for review.")] = False,
    answer: Annotated[
        str | None, Option(metavar="TEXT", help="End a waiting debate with your own answer.")
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE", help="Correct a form's field, and confirm the rest. Repeatable."
        ),
    ] = None,
    decision: Annotated[
        Path | None,
        Option(metavar="FILE", help="A decision in JSON, which can also edit the graph."),
    ] = None,
    request: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="The id of the review request that you saw. If the debate has since moved on, "
            "your decision is refused.",
        ),
    ] = None,
    failed: Annotated[bool, Option("--failed", help="Resume every debate that failed.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Go on with a debate that stopped, failed or waits for review."""
    from bdog_graph.apps.cli import session

    if failed == (debate_id is not None):
        raise BdogError("Give a debate's id, or --failed.")
    if failed + (approve or bool(field)) + (answer is not None) + (decision is not None) > 1:
        raise BdogError("Give only one of --approve, --answer, --field, --decision and --failed.")
    if debate_id is None:
        session.resume_failed(as_json)

    sent: dict[str, Any] | None = None
    if decision:
        sent = parse_file(decision, parse_json)
    elif field:
        sent = {"fields": options.named_values(field, _FIELD_USAGE)}
    elif answer is not None:
        sent = {"answer": answer}
    elif approve:
        sent = {"action": "approve"}
    elif request:
        raise BdogError("--request goes with --approve, --answer, --field or --decision.")
    if sent is None:
        session.conclude(session.reviewed(session.resume(debate_id)), as_json)

    result = session.resume(debate_id, sent | {"request": request} if request else sent)
    if result.review and result.review["error"]:
        if as_json:
            print_json(result)
        raise BdogError(f"{result.review['error']} The debate is still waiting.")
    session.conclude(result, as_json)


def correct(
    debate_id: options.Id,
    answer: Annotated[
        str | None, Option(metavar="TEXT", help='The right answer, or "not shown".')
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="The right value of a form's field, such as total=7.50, or of a table's cell, "
            "such as lines[3].amount=2. With --answer, give only the NAME. Repeatable.",
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Change the answer of a debate that has ended. Its record keeps both."""
    from bdog_graph.apps.cli.session import conclude
    from bdog_graph.review.decision import default_reviewer, read_decision

    if answer is not None:
        fields = {name.strip(): answer for name in field or []}
    elif field:
        fields = options.named_values(field, _FIELD_USAGE)
    else:
        raise BdogError("Give --answer TEXT, or --field NAME=VALUE once for each field.")
    given = {"fields": fields} if fields else {"answer": answer}
    decision = read_decision({"reviewer": default_reviewer(), **given})
    conclude(with_debates(lambda debates: debates.correct(debate_id, decision)), as_json)


def check(
    call: options.Call,
    files: Annotated[
        list[str], Argument(metavar="FILE", help="The document: a PDF, or pictures of its pages.")
    ],
    form: Annotated[Path, Option(metavar="FILE", help=options.FORM_HELP)],
    answers: Annotated[
        Path, Option(metavar="FILE", help="The answers to check: JSON with a key for each field.")
    ],
    assignments: options.Locale = None,
    as_json: options.AsJson = False,
) -> None:
    """Check another tool's answers against a file's text. It calls no model."""
    from bdog_graph.apps.views.terminal import check_view
    from bdog_graph.checking import acheck

    settings = options.settings_from(call)
    if others := settings.model_fields_set - {"locale"}:
        raise BdogError(f"A check has no use for the setting {min(others)}. It takes only locale.")
    result = run(acheck(files, form=form, answers=answers, locale=settings.locale))
    print_result(result, check_view, as_json)
