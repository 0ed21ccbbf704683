"""The graph that a server runs as `bdog`."""

import langsmith
from pydantic import Field

from bdog_graph.apps.server.host import ServerHost
from bdog_graph.apps.server.langgraph_server import WORKER_LOGGER, trace_only_if_asked
from bdog_graph.apps.server.log import quieten_expected_failures
from bdog_graph.base.settings import METHODS, Settings
from bdog_graph.graph import debate_graph
from bdog_graph.policy import policy
from bdog_graph.runtime.nodes import scrubbed

_POLICY = policy()


class Context(Settings):
    """How a question is answered. An empty field takes the operator's value."""

    method: str = Field(
        default=_POLICY.defaults.method,
        description=Settings.model_fields["method"].description,
        json_schema_extra={"enum": list(METHODS)},
    )


trace_only_if_asked()
if langsmith.utils.tracing_is_enabled() and not _POLICY.defaults.trace_images:
    # The root run records the request itself, which no node's policy reaches.
    langsmith.configure(client=langsmith.Client(hide_inputs=scrubbed, hide_outputs=scrubbed))

quieten_expected_failures(WORKER_LOGGER)
graph = debate_graph(ServerHost(_POLICY), Context).compile(name="bdog")
