"""The typed state: a slip in a node is found before it runs."""

import re
import subprocess
import sys

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from bdog_graph.base.settings import Settings
from bdog_graph.subgraph import build_graph
from tests.support import ROOT, needs

SLIPS = """
from bdog_graph.debate.seams import Runtime
from bdog_graph.debate.state import DebateState, Update, changes

async def right(state: DebateState, _: Runtime) -> Update: return changes(verdict=state.verdict)
async def misspelt_key(state: DebateState) -> Update: return changes(verdcit=None)
async def wrong_value(state: DebateState) -> Update: return changes(verdict={"answer": "A"})
async def key_of_a_feature(state: DebateState) -> Update: return changes(turns=state.looks)
"""


@needs("mypy")
def test_mypy_finds_each_slip(tmp_path):
    (tmp_path / "slips.py").write_text(SLIPS)
    command = [sys.executable, "-m", "mypy", tmp_path / "slips.py"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert set(re.findall(r"slips\.py:(\d+): error", said)) == {"6", "7", "8"}, said


def test_a_second_question_on_a_thread_inherits_nothing(provider):
    settings = Settings(method="adaptive", review=["verdict"], debate_below=1)
    graph, config = (
        build_graph(settings, checkpointer=InMemorySaver()),
        {"configurable": {"thread_id": "1"}},
    )
    provider.plan(answerer=["Hmm.", {"answer": "a sled"}])
    graph.invoke({"question": "First?"}, config)
    graph.invoke(
        Command(resume={"action": "stop", "edits": [{"op": "add", "entity": "hill"}]}), config
    )
    graph.invoke({"question": "Second?"}, config, interrupt_after=["intake"])
    filled = {key for key, value in graph.get_state(config).values.items() if value}
    assert filled == {"header", "origin", "owner", "earlier"}
