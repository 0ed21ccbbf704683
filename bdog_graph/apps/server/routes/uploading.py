"""Starting a batch from the page: its files, its estimate, and its start and stop."""

import asyncio
from itertools import count

from pydantic import BaseModel

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.routes.finding_batches import Named, own_batch
from bdog_graph.apps.server.uploaded_batches import Order, Upload, remove_old_uploads, safe_name
from bdog_graph.apps.views.batch import estimate_lines
from bdog_graph.base.result import Json
from bdog_graph.base.settings import Settings, require_fit_for_forms
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.run import estimate_batch
from bdog_graph.policy import policy
from bdog_graph.storage.batches import Batches, path_text


class _File(BaseModel):
    name: str


def _upload(ctx: RouteContext) -> Upload:
    return Upload.named(ctx.user.name, str(ctx.request.path_params["key"]))


async def add_file(ctx: RouteContext) -> Json:
    """The body is the file itself."""
    upload, name, content = _upload(ctx), ctx.query(_File).name, await ctx.request.body()

    def add() -> None:
        if upload.read_order():
            raise BdogError("This batch has begun, and takes no more files.")
        if not upload.folder.exists():
            remove_old_uploads()
        upload.add(name, content)

    async with ctx.archive.lock(f"uploads of {ctx.user.name}"):
        await asyncio.to_thread(add)
    return {}


def _allowed(order: Order) -> Settings:
    """Its settings with the operator's filled in. It raises if their policy refuses them."""
    settings = policy().settings_for(order.settings)
    if order.form:
        require_fit_for_forms(settings)
    return settings


async def estimate(ctx: RouteContext) -> Json:
    order, upload, server = await ctx.body(Order), _upload(ctx), ctx.server()

    def work() -> Json:
        items, sheet = upload.items(order), upload.sheet(order)
        if not list(items):
            raise BdogError("None of these files is a picture or a PDF.")
        expected = asyncio.run(
            estimate_batch(
                items, sheet, order.settings, server, split=None, in_effect=_allowed(order)
            )
        )
        if len(expected.refusals) == expected.rows:
            cause = expected.refusals[0].replace(f"{items.folder}/", "")
            raise BdogError(f"None of these files can be read. {cause}")
        lines = [each.replace(f"{items.folder}/", "") for each in estimate_lines(expected)]
        if items.skipped:
            lines.insert(
                0, f"Left out, as neither a picture nor a PDF: {', '.join(items.skipped)}."
            )
        if spared := expected.rows - expected.debates - len(expected.refusals):
            why = "are copies of others, or were asked the same in an earlier batch"
            lines.append(f"Files that {why}: {spared:,}. They share those answers and decisions.")
        return {"lines": lines}

    return await asyncio.to_thread(work)


async def start(ctx: RouteContext) -> Json:
    """It replies once the batch has its record. Sent twice, it starts the batch once."""
    order, upload, owner = await ctx.body(Order), _upload(ctx), ctx.user.name
    batches = Batches(ctx.archive.records(owner))
    async with ctx.archive.lock(f"uploads of {owner}"):
        listed = await batches.listed()
        batch = next((e for e in listed if e.sheet.startswith(path_text(upload.folder))), None)
        if batch is None:
            await asyncio.to_thread(_allowed, order)
            await asyncio.to_thread(upload.items, order)
            name = safe_name(order.name)
            names = (f"{name} {number}" if number > 1 else name for number in count(1))
            order.name = next(e for e in names if all(e != other.name for other in listed))
            order.owner, order.is_wanted, order.problem = owner, True, None
            await asyncio.to_thread(upload.save, order)
            thread, is_alive = upload.start(ctx.server()), True
            while not (batch := await batches.of_sheet(upload.sheet(order), ())):
                if not is_alive:
                    ended = await asyncio.to_thread(upload.read_order)
                    problem = ended.problem if ended else None
                    raise BdogError(problem or "The batch could not begin.")
                await asyncio.sleep(0.1)
                is_alive = thread.is_alive()
    return Named(owner=owner, name=batch.name, id=batch.id).model_dump()


async def stop(ctx: RouteContext) -> Json:
    """The debates that have begun go on to their ends."""
    await _set_wanted(ctx, is_wanted=False)
    return {}


async def go_on(ctx: RouteContext) -> Json:
    upload, owner = await _set_wanted(ctx, is_wanted=True)
    upload.start(ctx.server(owner))
    return {}


async def _set_wanted(ctx: RouteContext, *, is_wanted: bool) -> tuple[Upload, str]:
    wanted = await ctx.body(Named)
    upload = Upload.of(wanted.owner, await own_batch(ctx, wanted))
    if not (upload and (order := await asyncio.to_thread(upload.read_order))):
        raise BdogError("This batch's files are not on the server.", "missing")
    order.is_wanted, order.problem = is_wanted, None
    await asyncio.to_thread(upload.save, order)
    return upload, wanted.owner
