"""Building a prompt: the context providers fill it in, and the prompt files give it words."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from langchain_core.messages import HumanMessage

from bdog_graph.base.result import Json
from bdog_graph.debate.seams import Prompt, Runtime
from bdog_graph.models.replies import Reply
from bdog_graph.models.request import Request, Schema

T = TypeVar("T")


async def prepared(runtime: Runtime, prompt: Prompt) -> Prompt:
    """A copy, with the values that every prompt file may use and what the providers add."""
    question, settings = runtime.question, runtime.settings
    shows_options = prompt.show_options
    values = {
        "question": question,
        "show_options": not settings.hide_options if shows_options is None else shows_options,
        "source": ("question", "image", "images")[min(len(question.images), 2)],
        "max_entities": settings.max_entities,
    }
    prompt = replace(prompt, values=values | prompt.values, pages=runtime.pages)
    for provider in runtime.seams.context_providers:
        await provider.provide(runtime, prompt)
    return prompt


async def text_of(runtime: Runtime, prompt: Prompt, *files: str | None) -> str:
    """Those prompt files, one after another."""
    prompts = await runtime.models.prompts()
    return "\n".join(prompts.render(name, **prompt.values) for name in files if name).lstrip()


async def message_of(runtime: Runtime, prompt: Prompt) -> HumanMessage:
    """Every message opens with the pictures and the question, so a model can reuse its work."""
    text = await text_of(runtime, prompt, "question", prompt.name)
    return message_with([*prompt.pictures, *prompt.details], prompt.preface, text)


def message_with(pictures: list[Json], *paragraphs: str) -> HumanMessage:
    text = "\n\n".join(filter(None, paragraphs))
    return HumanMessage([*pictures, {"type": "text", "text": text}])


async def ask_model(
    runtime: Runtime,
    name: str,
    prompt: Prompt,
    schema: Schema,
    read: Callable[[Reply], T],
    sample: int | None = None,
) -> T:
    """What `read` makes of the reply to a prepared prompt. `name` is the call's, as in a trace."""
    request = Request(
        runtime.call_name(name),
        runtime.models.spec(prompt.role),
        [*prompt.examples, await message_of(runtime, prompt)],
        schema,
        prompt.name,
        sample,
        image_edge=prompt.image_edge,
    )
    return await runtime.models.ask(request, read)
