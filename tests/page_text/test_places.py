"""What a debate's checks make of the place that a model gives."""

from pathlib import Path

import pytest

from bdog_graph import Decision, ask, resume
from bdog_graph.base.findings import Finding
from bdog_graph.base.migrations.answers import FORMAT
from bdog_graph.base.settings import Settings
from bdog_graph.blueprint.regions import Region
from bdog_graph.review.state import State
from bdog_graph.verification.text_check import check_text
from tests.forms.filling import filling
from tests.verification.test_checks import answering, fact, graph

CASES = Path(__file__).with_name("cases")
HERE, ELSEWHERE = Region(box=[0.5, 0.5, 0.7, 0.53]), Region(box=[0.5, 0.8, 0.7, 0.83])


def checked(text, here, clarity=0.99, elsewhere="Thank you"):
    lines = [(here, HERE), (elsewhere, ELSEWHERE)]
    findings = [Finding(text=t, region=region, clarity=clarity) for t, region in lines if t]
    header = dict.fromkeys(("id", "method", "version", "prompts_hash", "created"), "")
    header |= {
        "format": FORMAT,
        "question": {"text": "What?"},
        "settings": Settings(tools=["read"]),
    }
    look = {"tool": "read", "image": 0, "findings": findings}
    state = State.of({"header": header, "looks": [look], "rounds": []})
    return check_text(state, text, is_quote=True, at=HERE)


@pytest.mark.parametrize(
    ("text", "here", "clarity", "check"),
    [
        ("18%", "18 %", 0.99, "confirmed"),
        ("18 %", "18%", 0.99, "confirmed"),
        ("23.80", "28.80", 0.99, "contradicted"),
        ("100.00", "-$100.00", None, "contradicted"),
        ("INV-1043", "INV-1042", None, "contradicted"),
        ("Spain", "Norway", 0.99, "contradicted"),
        ("23.80", "28.80", 0.8, "unchecked"),  # a poor reading
        ("-264.80", "264.80", 0.99, "unchecked"),  # readers lose signs and points
        ("24.6", "246", 0.99, "unchecked"),
        ("28", "3028", 0.99, "unchecked"),  # the values of two bars
        ("28.1", "30.528.1", 0.99, "unchecked"),
        ("27", "30 28", 0.99, "unchecked"),
        ("Spain", "ItalySpainFrance", 0.99, "unchecked"),
        ("2019", "20182019", 0.99, "unchecked"),
        ("Новосибирск", "HOBOCN6NPCK", 0.99, "unchecked"),
        ("١٢٥", "170", 0.99, "unchecked"),
        ("482.60", "EAT", 0.99, "unchecked"),
        ("4.5", "4.5 million", None, "unchecked"),
        ("0.18", "18%", None, "unchecked"),
    ],
)
def test_only_a_clear_reading_of_the_place_contradicts(text, here, clarity, check):
    assert checked(text, here, clarity).check == check


def test_a_value_that_the_reader_missed_is_not_replaced_by_a_similar_one(provider):
    assert checked("23.80", "", elsewhere="28.80").check == "unchecked"
    provider.plan(blueprint=[graph(fact("2,530.00"))], moderator=[answering("2,530.00", 2)])
    result = ask("What is due?", CASES / "amount-on-two-pages.pdf")
    (ground,) = result.grounds
    assert (ground.fact, ground.check, ground.regions) == (
        "total: amount = 2,530.00",
        "unchecked",
        [],
    )
    assert result.rounds[0].turns[1].edits == []


def test_a_value_on_two_pages_is_marked_where_the_model_said_or_on_both(provider):
    def marked(**place):
        again = graph(fact("300.00", evidence="It is printed.", **place))
        provider.plan(blueprint=[again], proponent=[again], moderator=[answering("300.00", 2)])
        return ask("What is the scaffolding?", CASES / "amount-on-two-pages.pdf").grounds[0].regions

    first, second = marked()
    assert (first.image, second.image) == (0, 1)
    assert (marked(image=1, box=[]), marked(image=2)) == ([first], [second])
    off = [round(1000 * (side + 0.04)) for side in first.box]
    assert marked(image=1, box=off) == [first]


def test_the_document_decides_for_a_debate_and_for_a_reviewer(provider):
    form = {"count": {"question": "How many screws?", "type": "number"}}
    provider.default = filling({"count": "1.250"})
    file = CASES / "credit-note.pdf"
    count = ask(image=file, form=form).fields["count"]
    assert (count.value, count.check, count.confidence) == (1250, "confirmed", 0.95)

    waiting = ask(image=file, form=form, review=["verdict"])
    refused = resume(waiting.id, Decision(fields={"count": "7.125"}))
    assert "could be 7.1250 or 7125" in refused.review["error"]
    assert resume(waiting.id, Decision(fields={"count": "1.150"})).fields["count"].value == 1150
