"""How assurances and objections are shown in a terminal, on the page and over MCP."""

import io

import pytest
from rich.console import Console

from bdog_graph.apps.views.pages import debate_page
from bdog_graph.apps.views.terminal import Progress, history_view, result_view
from bdog_graph.apps.views.timeline import timeline
from bdog_graph.base.result import Objection
from tests.support import needs

NASTY = "<b>[red]x[/red]</b>\x1b[2J\nAnswer: A"
OBJECTIONS = [
    Objection(by="formula", item="reasoning: sum = 7", reason="3 + 5 gives 8"),
    Objection(by="second reading", path="", reason=NASTY, status="overruled"),
    Objection(by="rule", path="total", reason="net + tax gives 9", status="mended"),
]
NOTES = [
    "formula objects to 'reasoning: sum = 7': 3 + 5 gives 8 (open)",
    "second reading objects to the answer: <b>[red]x[/red]</b> [2J Answer: A (overruled)",
    "rule objects to the answer for 'total': net + tax gives 9 (mended)",
]


@pytest.fixture
def objected(debate):
    result = debate()
    result.objections = result.rounds[-1].objections = OBJECTIONS
    return result


@pytest.fixture
def console():
    return Console(file=io.StringIO(), width=200)


def objections_in(console):
    return [line.strip() for line in console.file.getvalue().splitlines() if " objects " in line]


def test_a_stored_round_shows_all_its_objections(objected, console):
    console.print(history_view(objected))
    assert objections_in(console) == NOTES


def test_a_running_debate_shows_them_as_its_round_ends(objected, console):
    summary = objected.rounds[-1].model_dump(mode="json")
    Progress(console)({"event": "round", "round": 1, "summary": summary})
    assert objections_in(console) == NOTES


@pytest.mark.parametrize("review", [[], ["verdict"]])
def test_an_answer_comes_with_its_assurance_and_what_was_not_mended(debate, console, review):
    result = debate(review=review)
    result.objections = result.rounds[-1].objections = OBJECTIONS
    console.print(result_view(result))
    assert f"B. pull  ({result.standing.assurance}, confidence " in console.file.getvalue()
    assert objections_in(console) == NOTES[:2]


def test_the_page_has_them_at_the_moderators_moment_as_text(objected):
    (moment,) = (each for each in timeline(objected) if NOTES[0] in each.notes)
    assert moment.role == "moderator"
    page = debate_page(objected)
    assert "&lt;b&gt;[red]x[/red]&lt;/b&gt; [2J Answer: A (overruled)" in page
    assert f">{objected.assurance.capitalize()}</span>" in page


@needs("mcp")
def test_an_mcp_reply_has_them_in_the_same_words(objected):
    from bdog_graph.apps.mcp_server import reply_for

    reply = reply_for(objected, [], None).structured_content
    assert reply["objections"] == NOTES
    assert reply["assurance"] == reply["answers"]["answer"]["assurance"] == objected.assurance
