"""A person's word on an answer, as LangSmith feedback on the trace that gave the answer."""

from __future__ import annotations

import asyncio
import logging

import langsmith
from langsmith.run_trees import get_cached_client

from bdog_graph.question.answered import name_of
from bdog_graph.result import Review
from bdog_graph.state import State


async def send_feedback(state: State, review: Review) -> None:
    """`state` is the debate as the person saw it. Their decision stands if this fails."""
    if not (state.trace and review.proposals and langsmith.utils.tracing_is_enabled()):
        return
    changed = {
        name_of(path): str(each)
        for path, each in review.answers.items()
        if each.meaning != review.proposals[path].meaning
    }
    try:
        await asyncio.to_thread(
            get_cached_client().create_feedback,
            state.trace,
            "correct",
            trace_id=state.trace,
            score=not changed,
            correction=changed or None,
            comment=f"{'Corrected' if changed else 'Confirmed'} by {review.reviewer}",
            stop_after_attempt=1,
        )
    except (langsmith.utils.LangSmithError, ValueError) as error:
        logging.getLogger("bdog_graph").warning("LangSmith did not take the feedback: %s", error)
