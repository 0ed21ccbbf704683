"""Wrote `1-every-node.zip`: a debate that stands before each node of format 1.

It uses the private parts of commit 5629393, so it runs only in a checkout of that commit:
`python -m tests.formats.write_every_node ARCHIVE`. `stopped.json` says, for each debate, where it
stands, its Result there, and the Result that the same commit reached when it went on.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from bdog_graph import Settings, resume
from tests.fakes.provider import FakeProvider, agreeable, picks, sets
from tests.server.running import QUESTION, TOKENS, Server, start
from tests.support import ROOT, data_url, noise_png

MODEL = "openai:stored"
OWN_METHOD = """
from langgraph.graph import START, MessagesState, StateGraph

def build(model):
    graph = StateGraph(MessagesState)
    graph.add_node("say", lambda state: {"messages": [model.invoke(state["messages"])]})
    return graph.add_edge(START, "say").compile()
"""
RUNS = {
    "bdog": {"review": ["blueprint", "verdict"]},
    "pairs": {"debaters": 2},
    "own-prompts": {"prompts": "prompts", "rounds": 1},
    "adaptive": {"method": "adaptive", "debaters": 2},
    "adaptive-own-prompts": {"method": "adaptive", "prompts": "prompts"},
    "mad": {"method": "mad", "debaters": 2},
    "vote": {"method": "vote", "samples": 2},
    "own-method": {"method": "mine.py:build"},
    **{name: {"method": name} for name in ("direct", "cot", "ddcot", "self-correct", "graph-only")},
}
DECISION = {"guidance": "Mind the slope.", "edits": [{"op": "add", "entity": "hill"}]}


def contrary(seen):
    """Torn between the options, and objects to the wagon's colour until it is blue."""
    if seen.role == "opponent" and '"value": "red"' in seen.text:
        return sets("wagon", "colour", "blue")
    if seen.body.get("logprobs") and seen.role == "answerer":
        return picks(**{seen.options["pull"]: 0.51, seen.options["push"]: 0.49})
    return agreeable(seen)


def decision_for(result):
    """The first decision changes the graph, and later ones approve."""
    if result.status != "waiting":
        return None
    return {"action": "approve"} if result.reviews else DECISION


def finished(debate_id):
    result = resume(debate_id)
    while result.status == "waiting":
        result = resume(debate_id, decision_for(result))
    return result


async def stop_after(steps, name, changes):
    """Take that many steps. A kill between two steps leaves the same checkpoint."""
    from bdog_graph.question.images import load_picture
    from bdog_graph.question.question import Question
    from bdog_graph.runs.debates import Task, open_debates, thread_of
    from langgraph.types import Command

    from bdog_graph.models.gateway import Gateway

    question = Question(text="Which force?", choices=["push", "pull"])
    settings = Settings(model=MODEL, **changes)
    async with open_debates(Gateway()) as debates:
        await debates.create(Task(question, [load_picture(noise_png(16))], settings, id=name))
        graph = debates._graph(settings.method)
        config = {"configurable": {"thread_id": thread_of(name)}}
        for _ in range(steps):
            decision = decision_for(await debates.get(name))
            given = decision and Command(resume={"reviewer": "checker", **decision})
            await graph.ainvoke(given, config, interrupt_after="*", durability="sync")
        snapshot = await debates.snapshot(thread_of(name))
        return sorted(set(snapshot.next)), (await debates.get(name)).model_dump(mode="json")


def write_served(folder, model):
    """A token user's threads: one that waits, and one whose question was never taken in."""
    variables = model.environment() | {"BDOG_TOKENS": TOKENS, "BDOG_MODEL": MODEL}
    given = QUESTION | {"images": [data_url(noise_png(16, seed=1))]}
    with Server(folder, variables) as server:
        client = server.client("first")
        waiting, _ = start(client, given, review=["verdict"])
        untaken = client.threads.create()["thread_id"]
        client.runs.wait(untaken, "bdog", input=given, interrupt_before=["intake"])
    return {"waiting": waiting, "before_intake": untaken}


def write(folder, model):
    os.chdir(folder)
    os.environ.update(model.environment(), BDOG_HOME="home", BDOG_REVIEWER="checker")
    shutil.copytree(ROOT / "prompts", "prompts")
    Path("mine.py").write_text(OWN_METHOD)
    served, stopped = write_served(folder, model), {}
    for run, changes in RUNS.items():
        for steps in range(99):
            name = f"{run}-{steps}"
            due, result = asyncio.run(stop_after(steps, name, changes))
            stopped[name] = {"due": due, "result": result}
            if not due:
                break
    for place in ("home/locks", "home/.langgraph_api", "__pycache__"):
        shutil.rmtree(place, ignore_errors=True)
    Path("log").unlink()
    with tempfile.TemporaryDirectory() as copy:
        os.environ["BDOG_HOME"] = str(shutil.copytree("home", f"{copy}/home"))
        for name, debate in stopped.items():
            debate["finished"] = finished(name).model_dump(mode="json")
    shutil.rmtree("__pycache__", ignore_errors=True)
    Path("stopped.json").write_text(json.dumps({"debates": stopped, "served": served}))


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    assert not archive.exists(), "a format's fixture is never rewritten"
    with tempfile.TemporaryDirectory() as scratch, FakeProvider(contrary) as fake:
        write(Path(scratch), fake)
        shutil.make_archive(str(archive.with_suffix("")), "zip", scratch)
