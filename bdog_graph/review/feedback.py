"""A person's word on an answer, as LangSmith feedback on the trace that gave the answer."""

import asyncio
import logging
from functools import lru_cache
from uuid import UUID

import langsmith
from langsmith.run_trees import get_cached_client

from bdog_graph.base.answers import name_of
from bdog_graph.base.result import Review
from bdog_graph.review.state import State


async def send_feedback(state: State, review: Review) -> None:
    """`state` is the debate as the person saw it. Their decision stands if this fails."""
    if not (state.trace and review.proposals and langsmith.utils.tracing_is_enabled()):
        return
    changed = {
        name_of(path): str(each)
        for path, each in review.answers.items()
        if not each.is_same_as(review.proposals[path])
    }

    def send() -> None:
        client = get_cached_client()
        client.flush()  # a project is made when its first trace arrives
        client.create_feedback(
            state.trace,
            "correct",
            trace_id=state.trace,
            session_id=_project_id(
                client, state.trace_project or langsmith.utils.get_tracer_project()
            ),
            score=not changed,
            correction=changed or None,
            comment=f"{'Corrected' if changed else 'Confirmed'} by {review.reviewer}",
            stop_after_attempt=1,
        )

    try:
        await asyncio.to_thread(send)
    except (langsmith.utils.LangSmithError, ValueError) as error:
        logging.getLogger("bdog_graph").warning("LangSmith did not take the feedback: %s", error)


@lru_cache(16)
def _project_id(client: langsmith.Client, name: str | None) -> UUID:
    return UUID(str(client.read_project(project_name=name).id))
