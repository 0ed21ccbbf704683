import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphInterrupt
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send

from bdog_graph import BdogError, Settings, as_tool, build_graph
from tests.fakes.provider import agreeable, error, sets
from tests.support import data_url

THREAD = {"configurable": {"thread_id": "1"}}
APPROVE = {"decisions": [{"type": "approve"}]}


@pytest.fixture(params=["invoke", "ainvoke"])
def call(request):
    if request.param == "invoke":
        return lambda graph, given: graph.invoke(given, THREAD)
    return lambda graph, given: asyncio.run(graph.ainvoke(given, THREAD))


@pytest.fixture
def asked(picture):
    image = {"type": "image_url", "image_url": {"url": data_url(picture.read_bytes())}}
    return HumanMessage([image, {"type": "text", "text": "Which force?\nA. push\nB. pull"}], id="q")


class Parent(MessagesState):
    result: dict


def around(node, state=Parent):
    return (
        StateGraph(state).add_node("inner", node).add_edge(START, "inner").compile(InMemorySaver())
    )


def test_a_subgraph_waits_resumes_and_leaves_the_parents_messages_intact(
    provider, call, asked, home
):
    parent = around(build_graph(Settings(review=["verdict"]), model=ChatOpenAI(model="mine")))
    earlier = AIMessage("Hello.", id="hello")
    (waiting,) = call(parent, {"messages": [earlier, asked]})["__interrupt__"]
    assert waiting.value["answer_text"] == "pull"
    output = call(parent, Command(resume=APPROVE))
    assert output["messages"][:-1] == [earlier, asked]
    assert output["messages"][-1].text.startswith("**Answer:** B. pull")
    assert [len(seen.images) for seen in provider.seen] == [1] * 5
    assert not home.exists()


def test_parallel_subgraphs_keep_their_own_questions_and_reviews(provider, call):
    graph = build_graph(Settings(review=["verdict"], debaters=2))

    def one(state):
        result = graph.invoke(state)["result"]
        return {"messages": [AIMessage(f"{result['question']['text']} {result['answer']}")]}

    builder = StateGraph(MessagesState).add_node(one)
    builder.add_conditional_edges(START, lambda _: [Send("one", {"question": q}) for q in "xy"])
    parent = builder.compile(InMemorySaver())
    waiting = call(parent, {"messages": []})["__interrupt__"]
    decisions = {each.id: {"answer": answer} for each, answer in zip(waiting, "12", strict=True)}
    texts = [message.text for message in call(parent, Command(resume=decisions))["messages"]]
    assert sorted(texts) in (["x 1", "y 2"], ["x 2", "y 1"])
    assert provider.count == 14


def test_text_from_a_caller_is_never_a_path(provider, picture):
    with pytest.raises(BdogError, match="never fetched"):
        build_graph().invoke({"question": "Why?", "images": [str(picture)]})
    for given in ({"images": [picture]}, {"image": picture}):
        assert build_graph().invoke({"question": "Why?", **given})["result"]["question"]["images"]


def calling(*questions):
    calls = [{"name": "debate_image", "args": {"question": q}, "id": q} for q in questions]
    return AIMessage("", tool_calls=calls)


def test_parallel_tool_calls_debate_the_conversations_image(provider, call, asked, picture):
    provider.default = lambda s: (
        {"answer": s.text.partition("Question: ")[2][:3]} if s.role == "moderator" else agreeable(s)
    )
    tool = as_tool(Settings(review=["blueprint"]))
    arguments = tool.tool_call_schema.model_json_schema()["properties"]
    assert arguments.keys() == {"question", "choices", "form"}
    agent = around(ToolNode([tool]), MessagesState)
    output = call(agent, {"messages": [asked, HumanMessage("Well?"), calling("one", "two")]})
    while waiting := output.get("__interrupt__"):
        output = call(agent, Command(resume={each.id: APPROVE for each in waiting}))
    replies = output["messages"][3:]
    assert [(each.tool_call_id, each.artifact["answer"]) for each in replies] == [
        ("one", "one"),
        ("two", "two"),
    ]
    assert {e.images[0][1] for e in provider.seen if e.role != "reader"} == {picture.read_bytes()}
    # When one call waits, ToolNode abandons the other, whose request in flight is then sent again.
    assert [each.artifact["usage"]["calls"] for each in replies] == [5, 5]


def test_a_long_debate_is_not_held_to_a_chains_25_steps(debate, provider, asked):
    values = map(str, range(99))
    provider.default = lambda s: (
        sets("wagon", "colour", next(values)) if s.role == "opponent" else agreeable(s)
    )
    assert len(RunnableLambda(lambda _: debate(rounds=9)).invoke(None).rounds) == 9
    assert as_tool(Settings(rounds=9)).invoke({"question": "Why?", "messages": [asked]})
    assert provider.count == 28 + 29


def test_the_agent_is_told_of_a_failure(provider, call, asked):
    agent = around(ToolNode([as_tool()]), MessagesState)
    assert "no image" in call(agent, {"messages": [calling("one")]})["messages"][-1].text
    provider.plan(blueprint=[error(401, "no")])
    assert (
        "refused the key" in call(agent, {"messages": [asked, calling("two")]})["messages"][-1].text
    )


@pytest.mark.parametrize("method", ["vote", "ddcot", "self-correct", "mad", "direct"])
def test_a_ready_made_graph_that_a_method_cannot_use_skips_no_review(provider, method):
    graph = build_graph(Settings(method=method, review=["verdict"]), checkpointer=InMemorySaver())
    given = {"question": "Why?", "start_from": {"entities": [{"name": "wagon"}]}}
    assert graph.invoke(given, THREAD)["result"]["status"] == "waiting"
    result = graph.invoke(Command(resume=APPROVE), THREAD)["result"]
    assert (result["status"], result["blueprint"]) == ("done", None)
    assert "no use for a blueprint" in result["blueprint_rejected"][0]["cause"]


def test_a_hash_names_no_picture_in_a_store_that_users_share(provider, picture):
    graph = build_graph(store=InMemoryStore())
    stored = graph.invoke({"question": "Why?", "image": picture})["result"]["question"]["images"]
    with pytest.raises(BdogError, match="data URL"):
        graph.invoke({"question": "Why?", "images": stored})


def test_tool_calls_that_resume_in_another_order_keep_their_own_debates(provider, asked):
    tool, order, answered = as_tool(Settings(review=["blueprint"])), ["one", "two"], {}

    def tools(state):
        order.reverse()
        waits = []
        for each in order:
            try:
                answered[each] = tool.func(messages=state["messages"], question=each)[1]
            except GraphInterrupt as wait:
                waits += wait.args[0]
        if waits:
            raise GraphInterrupt(waits)

    agent = around(tools)
    waiting = agent.invoke({"messages": [asked, calling("one", "two")]}, THREAD)["__interrupt__"]
    agent.invoke(Command(resume={each.id: APPROVE for each in waiting}), THREAD)
    assert [answered[each]["question"]["text"] for each in ("one", "two")] == ["one", "two"]
