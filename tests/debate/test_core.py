"""The paper's debate stands alone, and features reach it only through its seams."""

import json
import re
import subprocess
import sys
from collections import Counter

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from bdog_graph import BdogError, Edit, Settings, ask, build_graph, features
from bdog_graph.base.result import Objection
from bdog_graph.debate import seams
from bdog_graph.debate.answer_formats import FreeText
from bdog_graph.debate.json_edits import JsonEdits
from bdog_graph.debate.seams import Verifier
from bdog_graph.debate.state import DebateState
from bdog_graph.graph import debate_graph
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.request import enum_of
from tests.fakes.provider import error, sets
from tests.forms.test_long_documents import REPORT, TOTAL, pages_in
from tests.support import ROOT, clean_environment, slow

PAPERS = ["intake", "draw_blueprint", "proponent", "opponent", "moderator", "finish"]
THREAD = {"configurable": {"thread_id": "1"}}
PAPERS_DEBATE = """
import json, pathlib, sys
from bdog_graph import Settings, build_graph

asked = {"question": "Which?", "choices": ["push", "pull"], "images": [pathlib.Path(sys.argv[1])]}
result = build_graph(Settings(tools=[])).invoke(asked)["result"]
print(json.dumps([result["answer"], result["protocol"], list(sys.modules)]))
"""


def test_the_papers_debate_imports_no_feature(provider, picture):
    command = [sys.executable, "-c", PAPERS_DEBATE, picture]
    variables = clean_environment(**provider.environment())
    ran = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    answer, protocol, modules = json.loads(ran.stdout)
    assert (answer, protocol, "bdog_graph.debate.nodes" in modules) == ("B", "edits", True)
    of_features = (
        r"bdog_graph\.(verification|extraction|review|documents\.(pdf|read))|rapidocr|pypdf"
    )
    assert [each for each in modules if re.match(of_features, each)] == []


def test_the_core_names_no_feature():
    named = r"(?i)(?<![a-z])(forms?|tables?|tools?|precedents?|small|glances?)(?![a-z])"
    sources = {path.name: path.read_text() for path in (ROOT / "bdog_graph/debate").glob("*.py")}
    assert "nodes.py" in sources
    assert {name: found for name, e in sources.items() if (found := re.findall(named, e))} == {}


def test_the_papers_graph_is_its_figure_and_the_manual_shows_it(provider):
    drawn = build_graph(Settings(tools=[])).get_graph()
    assert list(drawn.nodes)[1:-1] == PAPERS
    assert [(each.source, each.target) for each in drawn.edges if each.source == "moderator"] == [
        ("moderator", "finish"),
        ("moderator", "proponent"),
    ]
    assert drawn.draw_mermaid(with_styles=False) in (ROOT / "docs/method.md").read_text()


@pytest.mark.parametrize(
    ("settings", "further"),
    [
        ({"tools": [], "debaters": 3}, {"merge"}),
        ({"tools": [], "review": ["round"]}, {"await_review"}),
        ({"tools": ["zoom"]}, {"read", "read_part", "second_reading", "zoom"}),
        ({"tools": [], "method": "adaptive"}, {"read", "read_part", "second_reading"}),
    ],
)
def test_a_setting_adds_only_its_own_nodes(provider, settings, further):
    assert build_graph(Settings(**settings)).builder.nodes.keys() - PAPERS == further


@pytest.mark.parametrize("debaters", [1, 2])
@pytest.mark.parametrize("tools", [[], ["zoom"]])
@pytest.mark.parametrize("method", ["bdog", "adaptive", "graph-only", "mad", "direct"])
@pytest.mark.parametrize("asked", [{"question": "What?"}, {"form": {"it": "What?"}}])
@slow
def test_an_assembled_graph_ends_as_the_whole_one_does(
    provider, picture, debaters, tools, method, asked
):
    settings = Settings(method=method, tools=tools, debaters=debaters, debate_below=1)
    graph = build_graph(
        settings.model_copy(update={"review": ["verdict"]}), checkpointer=InMemorySaver()
    )
    graph.invoke(asked | {"images": [picture]}, THREAD)
    approved = graph.invoke(Command(resume={"action": "approve"}), THREAD)["result"]
    embedded = build_graph(settings).invoke(asked | {"images": [picture]})["result"]
    whole = ask(image=picture, settings=settings, **asked).model_dump(mode="json")
    for key in ("answers", "stop_reason", "protocol", "conclusion"):
        assert embedded[key] == whole[key]
    assert [call["name"] for call in embedded["calls"]] == [call["name"] for call in whole["calls"]]
    assert (approved["answer"], approved["assurance"]) == (whole["answer"], "reviewed")


def test_the_papers_graph_reads_a_long_document_in_parts_and_repeats_none(provider, drawn_once):
    def fails_once(seen):
        provider.default = TOTAL
        return error(400, "No.")

    provider.default = lambda seen: TOTAL(seen) if seen.role == "blueprint" else fails_once(seen)
    graph = build_graph(Settings(tools=[]), checkpointer=InMemorySaver())
    with pytest.raises(BdogError):
        graph.invoke({"question": "What is the total?", "images": [REPORT]}, THREAD)
    result = graph.invoke(None, THREAD)["result"]
    read = Counter(p for seen in provider.seen if seen.role == "blueprint" for p in pages_in(seen))
    assert (result["answer"], result["usage"]["calls"]) == ("11.60", 6)
    assert read == dict.fromkeys(range(1, 35), 1)


def test_a_debate_goes_on_in_the_graph_that_it_began_in(provider, picture):
    saver = InMemorySaver()
    waits = build_graph(Settings(tools=["zoom"], review=["blueprint"]), checkpointer=saver)
    waits.invoke({"question": "What?", "images": [picture]}, THREAD)
    papers = build_graph(Settings(tools=[]), checkpointer=saver)
    result = papers.invoke(Command(resume={"action": "approve"}), THREAD)["result"]
    assert (result["answer"], result["assurance"]) == ("a wagon", "agreed")
    assert provider.roles() == ["blueprint", "reader", "proponent", "opponent", "moderator"]


def test_the_graph_with_no_settings_has_every_node():
    assert {"baseline", "merge", "zoom", "await_review", *PAPERS} < debate_graph().nodes.keys()


class NoBlueWagons(Verifier):
    def check_facts(self, state, graph, stated):
        for item in (each for each in graph.items() if each.value == "blue"):
            graph.contradict(item.key, "paint", "we sell no blue paint")

    def testify(self, state, answers, heard):
        for path in (path for path, each in answers.items() if each.text == "pull"):
            heard[path].objections.append(Objection(by="physics", reason="It has no handle."))


@pytest.fixture
def with_the_verifier(monkeypatch):
    usual = features.verifiers_for
    monkeypatch.setattr(features, "verifiers_for", lambda state: (NoBlueWagons(), *usual(state)))


@pytest.mark.parametrize("hide_options", [False, True])
@pytest.mark.usefixtures("with_the_verifier")
def test_a_further_verifier_is_heard_even_in_the_papers_own_graph(provider, hide_options):
    provider.plan(proponent=[sets("wagon", "colour", "blue") | {"answer": "pull"}])
    graph = build_graph(Settings(tools=[], hide_options=hide_options))
    result = graph.invoke({"question": "Which?", "choices": ["push", "pull"]})["result"]
    ended = [(each["by"], each["status"]) for each in result["objections"]]
    assert (ended, result["assurance"]) == ([("paint", "open"), ("physics", "open")], "disputed")
    for role in ("opponent", "moderator"):
        assert all(each in provider.prompts(role)[0] for each in ("no blue paint", "no handle"))


@pytest.mark.usefixtures("with_the_verifier")
def test_a_later_check_does_not_hide_a_contradiction(debate, provider):
    blue = {"object": "wagon", "attribute": "colour", "value": "blue", "source": "derived"}
    provider.plan(blueprint=[{"objects": ["wagon"], "attributes": [blue | {"formula": "1 +"}]}])
    assert debate(tools="zoom").conclusion.entities[0].attributes[0].check == "contradicted"


@pytest.mark.usefixtures("with_the_verifier")
def test_an_opponents_change_that_the_moderator_drops_is_removed(debate, provider):
    ruling = {"rulings": [True, False], "answer": "A"}
    provider.plan(opponent=[sets("wagon", "colour", "blue")], moderator=[ruling])
    (paint,) = (each for each in debate(rounds=1).objections if each.by == "paint")
    assert paint.status == "removed"


class Compass(FreeText):
    def schema(self, question, *, is_final):
        return enum_of(["north", "south"])

    def read(self, state, question, given, *, is_final):
        if given == "south" and is_final:
            raise UnreadableError("nothing here points south")
        return super().read(state, question, given, is_final=is_final)


def test_a_further_answer_format_shapes_and_reads_every_reply(debate, provider, monkeypatch):
    monkeypatch.setattr(features, "format_for", lambda question: Compass())
    provider.default = lambda seen: {"objects": ["vane"], "answer": "north"}
    provider.plan(moderator=[{"answer": "south"}])
    assert debate(choices=None).answer == "north"
    assert provider.seen[1].schema["properties"]["answer"]["enum"] == ["north", "south"]
    assert "nothing here points south" in provider.prompts("moderator")[1]


def from_the_manual(name):
    page = (ROOT / "docs/architecture.md").read_text()
    names = vars(seams) | {"DebateState": DebateState, "Edit": Edit, "Objection": Objection}
    exec(re.search(rf"```py\n(class {name}.*?)```", page, re.S)[1], names)
    return names[name]()


def test_the_manuals_verifier_and_strategy_work(debate, provider, monkeypatch):
    async def strategy_for(runtime, role):
        return from_the_manual("OnlyWhatIsPrinted") if role == "opponent" else JsonEdits()

    monkeypatch.setattr(features, "strategy_for", strategy_for)
    monkeypatch.setattr(features, "verifiers_for", lambda _: [from_the_manual("NoNegativeCounts")])
    provider.plan(moderator=[{"answer": "-2"}])
    result = ask("How many wagons?", tools="none", rounds=1)
    assert (result.assurance, result.objections[0].by) == ("disputed", "counts")
    assert result.rounds[0].negative.entities == []
