"""A method of your own: `bdog eval DATA --out DIR --method examples/describe_first.py:build`."""

from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def build(model):
    def say(text):
        async def node(state):
            asked = HumanMessage(text)
            return {"messages": [asked, await model.ainvoke([*state["messages"], asked])]}

        return node

    graph = StateGraph(MessagesState)
    graph.add_node("describe", say("Do not answer yet. Describe the image in two sentences."))
    graph.add_node("conclude", say("Now give only the answer."))
    graph.add_edge(START, "describe")
    graph.add_edge("describe", "conclude")
    return graph.compile()
