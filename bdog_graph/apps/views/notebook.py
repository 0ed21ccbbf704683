"""A Result in a notebook: the offline page, in a frame of its own."""

from markupsafe import Markup

from bdog_graph.apps.views.pages import debate_page
from bdog_graph.base.background import run_blocking
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Result
from bdog_graph.documents.picture_store import load_marked, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_PAGES_AT_ONCE
from bdog_graph.storage.entries import home
from bdog_graph.storage.saver import open_storage

_FRAME = Markup(
    '<iframe sandbox="allow-scripts" title="Debate" srcdoc="{}" '
    'style="width: 100%; height: 760px; border: 0"></iframe>'
)


def notebook_html(result: Result) -> str:
    return str(_FRAME.format(run_blocking(_page(result))))


async def _page(result: Result) -> str:
    """It has no pictures if the debate is stored elsewhere, or has too many for a notebook."""
    if len(result.question.images) > MAX_PAGES_AT_ONCE:
        return debate_page(result)
    try:
        async with open_storage(home()) as saver:
            pictures = await load_pictures(saver.store, LOCAL_OWNER, result.question.images)
            marked = await load_marked(saver.store, LOCAL_OWNER, result.question, result.looks)
    except BdogError:
        return debate_page(result)
    return debate_page(result, pictures, marked=marked)
