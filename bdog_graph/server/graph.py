"""The graph that a server runs as `bdog`."""

import asyncio

import langsmith
from langgraph.config import get_config
from pydantic import Field

from bdog_graph.debate.intake import take_question
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Host, Step
from bdog_graph.debate.store import LOCAL_OWNER
from bdog_graph.debate.tracing import scrubbed
from bdog_graph.errors import BdogError
from bdog_graph.methods.choosing import gateway_for
from bdog_graph.methods.registry import METHODS, assemble
from bdog_graph.runs.policy import policy
from bdog_graph.server.users import REVIEWER
from bdog_graph.settings import Settings

_POLICY = policy()


class Context(Settings):
    """How a question is answered. An empty field takes the operator's value."""

    method: str = Field(
        default=_POLICY.defaults.method,
        description=Settings.model_fields["method"].description,
        json_schema_extra={"enum": list(METHODS)},
    )


async def intake(step: Step) -> Json:
    settings = await asyncio.to_thread(_POLICY.settings_for, step.runtime.context)
    return await take_question(step, settings, step.user or LOCAL_OWNER)


def admit(step: Step) -> None:
    """A caller can write any state onto their thread, so every node checks its own."""
    _POLICY.check(step.settings)
    server = step.runtime.server_info
    reviews = server and server.user and REVIEWER in server.user.permissions
    owner = get_config().get("metadata", {}).get("owner") if reviews else step.user
    if step.user and step.state["owner"] not in (step.user, owner):
        raise BdogError("This debate's images belong to another user.", "forbidden")
    graphs = [step.state[key] for key in ("blueprint", "affirmative", "negative")]
    if any(
        len(graph.get("entities", [])) > step.settings.max_entities for graph in graphs if graph
    ):
        raise BdogError(
            f"This debate's graph may have {step.settings.max_entities} entities.", "forbidden"
        )
    if step.state["inline_images"]:
        raise BdogError("Send images with the question.", "forbidden")


if langsmith.utils.tracing_is_enabled() and not _POLICY.defaults.trace_images:
    # The root run records the request itself, which no node's policy reaches.
    langsmith.configure(client=langsmith.Client(hide_inputs=scrubbed, hide_outputs=scrubbed))

_HOST = Host(gateway_for(None), int(_POLICY.caps["rounds"]), admit=admit)
graph = assemble(intake, _HOST, METHODS.values(), Context).compile(name="bdog")
