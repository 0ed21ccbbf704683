"""What a node works with: the state, the question, the prompts and the way to a model."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar, cast

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.runtime import get_runtime
from pydantic_core import to_jsonable_python

from bdog_graph.base.answers import ROOT, Suggestion
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.question import Question
from bdog_graph.base.result import tokens_of
from bdog_graph.base.settings import ZOOM, Settings, has_graph, model_for
from bdog_graph.base.templates import Prompts, load_prompts
from bdog_graph.blueprint.graph import lines
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.images import Picture, on_a_square
from bdog_graph.engine.form_replies import wire_columns, wire_names
from bdog_graph.engine.host import Run
from bdog_graph.engine.image_loader import ImageLoader, Shown, blocks_of, fitted, label_for
from bdog_graph.engine.ledger import Ledger
from bdog_graph.engine.owners import LOCAL_OWNER, current_user, label_of
from bdog_graph.engine.transcript import transcript
from bdog_graph.limits import MAX_CLOSE_UPS, MAX_SENT_BYTES, PAGES_IN_A_PART
from bdog_graph.models.cache import ReplyCache
from bdog_graph.models.gateway import Caller
from bdog_graph.models.profiles import Profile
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import Request
from bdog_graph.models.schema import Schema
from bdog_graph.state import State, Update, changes

T = TypeVar("T")


@dataclass(frozen=True)
class Prompt:
    """A prompt file to follow the images and the question, and the values that it needs."""

    name: str | None
    values: Mapping[str, object] = field(default_factory=dict)
    # By default the options follow the question unless the setting `hide_options` is on.
    # Prompts that end by restating the question show the options there in any case.
    show_options: bool | None = None
    after: Sequence[BaseMessage] = ()  # earlier messages, such as worked examples
    close_ups: Mapping[Region, str | None] = field(default_factory=dict)  # with their labels
    is_one_line: bool = False  # of text, in each close-up
    show_pictures: bool = True
    show_findings: bool = True
    show_question: bool = True
    image_edge: int | None = None  # in place of the setting's or the profile's
    about: str = ""  # what the findings are chosen for, if they must be cut, besides the question
    # Other calls of this debate begin in the same way, so a provider is asked to cache that.
    is_shared: bool = False
    is_cached: bool = True  # which costs extra, and is no use for pages that are sent once
    is_text_reused: bool = True  # and not only the pictures


class Step:
    """One run of one node."""

    def __init__(self, state: State, run: Run) -> None:
        runtime = get_runtime()
        place = runtime.execution_info
        self.state = state
        self.host = host = run.host
        self.question = state.question.without(state.closed_fields)
        self.path = ROOT  # of a form's field, if this step is about that alone
        # So that all of a form's fields are shown the same text, which is then read only once.
        self.asked_in_all = state.question.text
        self.pages: Sequence[int] = range(len(state.question.images))  # that models are shown
        self.settings = state.settings.model_copy(update=host.overrides)
        self.ledger = Ledger(
            runtime.store,
            place.thread_id if place else None,
            place.task_id if place else "",
            is_new=bool(run.terms),
        )
        self.ignoring_schemas: set[str] = set()  # found out in this step
        self.protocols: set[Literal["edits", "short_questions"]] = set()  # used in this step
        self.image_loader = ImageLoader(state, runtime.store, run.pictures)
        self._runtime = runtime
        self._stream_writer = run.stream_writer or runtime.stream_writer

    @property
    def round(self) -> int:
        """The number of the round in progress, from 1."""
        return self.state.rounds_finished + 1

    @property
    def seat(self) -> int:
        return self.state.seat

    def noted(self) -> Update:
        """The changes that asking models has brought about."""
        return changes(
            calls=self.ledger.calls,
            ignoring_schemas=sorted(self.ignoring_schemas),
            protocols=sorted(self.protocols - set(self.state.protocols)),
        )

    def reframed(self, question: Question) -> Step:
        """The same step, but models are shown `question`."""
        other = copy.copy(self)
        other.question = question
        return other

    def on_pages(self, pages: Sequence[int] | None) -> Step:
        """The same step, but models are shown only those pictures and their text."""
        other = copy.copy(self)
        other.pages = self.pages if pages is None else pages
        return other

    async def pictures_for(self, profile: Profile, edge: int) -> list[Picture]:
        return await self.image_loader.shown_to(profile, edge, self.pages, self._most_image_size)

    @property
    def _most_image_size(self) -> int:
        """Of each picture. It is the same in all of a debate's calls, so each is encoded once."""
        count = len(self.question.images)
        at_once = min(count, PAGES_IN_A_PART) if has_graph(self.settings.method) else count
        return MAX_SENT_BYTES // max(at_once + MAX_CLOSE_UPS * (ZOOM in self.settings.tools), 1)

    async def for_each_field(self, work: Callable[[Step], Awaitable[T]]) -> dict[str, T]:
        """What `work` gives for each open field by its path, as if that were the only question.

        A table is no such question, and is left out.
        """
        await self.ledger.open()  # once, before the fields' calls race to do so
        paths = (path for path, field in self.question.fields.items() if not field.columns)
        parts = {path: self.reframed(self.question.alone(path)) for path in paths}
        for path, part in parts.items():
            part.path, part.state = path, self.state.for_field(path)
        # Every field ends before any failure is raised, so that the ledger has all the calls.
        ends = await asyncio.gather(*map(work, parts.values()), return_exceptions=True)
        if failure := next((each for each in ends if isinstance(each, BaseException)), None):
            raise failure
        return dict(zip(parts, cast("list[T]", ends), strict=True))

    def emit(self, event: str, **fields: object) -> None:
        """Tell whoever is streaming the run in `custom` mode."""
        self._stream_writer({"event": event, **to_jsonable_python(fields)})

    async def suggestions(self, looks: Sequence[ToolCall] = ()) -> dict[str, Suggestion]:
        """What precedents point to, once the debate has these further looks."""
        state = copy.copy(self.state)
        state.looks = [*self.state.looks, *looks]
        return await self.host.suggestions(state, self._runtime.store)

    async def prompts(self) -> Prompts:
        return await prompts_of(self.settings)

    async def profile(self, role: str) -> Profile:
        return await self.host.gateway.profile(model_for(self.settings, role, self.seat))

    def image_edge(self, profile: Profile) -> int:
        return self.settings.image_edge or profile.image_edge

    async def message(self, prompt: Prompt, role: str = "answerer") -> HumanMessage:
        return (await self._composed(prompt, role))[0]

    async def _composed(self, prompt: Prompt, role: str) -> tuple[HumanMessage, list[int]]:
        """The message, and those of its blocks at which a part that is worth caching ends."""
        profile, prompts = await self.profile(role), await self.prompts()
        edge = prompt.image_edge or self.image_edge(profile)
        shown = []
        if prompt.show_pictures:
            labels, count = self.question.picture_names, len(self.question.images)
            pictures = zip(self.pages, await self.pictures_for(profile, edge), strict=True)
            shown = [Shown(each, label_for(number, count, labels)) for number, each in pictures]
        whole = len(shown)
        for region, label in prompt.close_ups.items():
            close_up = await self.image_loader.close_up(region)
            close_up = on_a_square(close_up) if prompt.is_one_line else close_up
            shown.append(Shown(await fitted(close_up, profile, edge, self._most_image_size), label))
        hidden = self.settings.hide_options
        values = {
            "question": self.question,
            "form": (form := wire_names(self.question)),
            "tables": {key: wire_columns(each) for key, each in form.items() if each.columns},
            "show_options": not hidden if prompt.show_options is None else prompt.show_options,
            "source": ("question", "image", "images")[min(len(self.question.images), 2)],
            "max_entities": self.settings.max_entities,
            "very_small": profile.is_very_small,
            "shared": prompt.is_shared,
            "is_abridged": 0 < whole < len(self.question.images),
            **prompt.values,
        }
        found = ""
        if prompt.show_findings and self.state.looks:
            # If a long document's text must be cut, the rows that its facts quote stay.
            graph = self.state.blueprint if self.state.pages_with_facts is not None else None
            about = (
                " ".join([self.question.text, *lines(graph).values()]) if graph else prompt.about
            )
            parts = transcript(self.state, profile, self.pages, about)
            found = prompts.render("findings", **values | parts)
        names = ["question" if prompt.show_question else None, prompt.name]
        if not prompt.is_shared:
            return compose(prompts, names, shown, values, found), []
        # What the roles have in common comes first, and each one's close-ups and words after it.
        common = ["pointing", "question"] if prompt.show_findings else ["question"]
        opening = compose(prompts, common, shown[:whole], values, found, end="\n").content
        own = compose(prompts, [prompt.name], shown[whole:], values).content
        places = [n for n, block in enumerate(blocks_of(shown[:whole])) if block["type"] == "image"]
        # Later calls may be sent only some pages, and most often that is the first.
        ends = {*places[:1], *places[-1:]}
        ends |= {len(opening) - 1} if prompt.show_findings and prompt.is_text_reused else set()
        return HumanMessage([*opening, *own]), sorted(ends) if prompt.is_cached else []

    async def ask(
        self,
        name: str,
        role: str,
        prompt: Prompt,
        schema: Schema,
        read: Callable[[Reply], T],
        *,
        sample: int | None = None,
    ) -> T:
        """What `read` makes of the reply of this role's model."""
        spec = model_for(self.settings, role, self.seat)
        message, cache_ends = await self._composed(prompt, role)
        doubted = spec in self.state.ignoring_schemas
        request = Request(
            self.call_name(name),
            spec,
            [*prompt.after, message],
            schema,
            prompt.name,
            sample,
            image_edge=prompt.image_edge,
            spell_out_schema=doubted,
            cache_ends=cache_ends,
            cache_key=label_of(f"{self.state.owner} {self.question.images[:1]}"),
        )

        def read_and_note(reply: Reply) -> T:
            try:
                return read(reply)
            except UnreadableError:
                # For the rest of this debate, the model is also told its schema in the prompt.
                self.ignoring_schemas.add(spec)
                raise

        return await self.send(request, read_and_note)

    def call_name(self, name: str) -> str:
        return f"{name}: {self.path}" if self.path else name

    async def send(self, request: Request, read: Callable[[Reply], T]) -> T:
        await self.ledger.open()
        self.host.admit_call(self.state.tokens_spent + tokens_of(self.ledger.calls))
        prompts, ledger = await self.prompts(), self.ledger
        caller = Caller(self.settings, prompts, ledger.record, ledger.note_retry, self._cache)
        return await self.host.gateway.ask(request, read, caller)

    @cached_property
    def _cache(self) -> ReplyCache | None:
        store = self.host.home_store or self._runtime.store
        if store is None or not self.settings.cache:
            return None
        # Inside somebody else's app, every user's debate has the local owner.
        owner = self.state.owner if self.state.owner != LOCAL_OWNER else current_user()
        return ReplyCache(store, label_of(owner or LOCAL_OWNER))


Work = Callable[[Step], Awaitable[Update]]


async def prompts_of(settings: Settings) -> Prompts:
    folder = settings.prompts
    return await asyncio.to_thread(load_prompts, folder) if folder else load_prompts()


def compose(
    prompts: Prompts,
    names: Sequence[str | None],
    shown: Sequence[Shown],
    values: Mapping[str, object],
    found: str = "",
    end: str = "",
) -> HumanMessage:
    text = "\n".join(prompts.render(name, **values) for name in names if name).lstrip()
    text = f"{found}\n\n{text}" if found else text
    return HumanMessage([*blocks_of(shown), {"type": "text", "text": text + end}])
