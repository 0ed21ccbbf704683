"""Checking the method and the models before anything is stored or paid for."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from langchain_core.language_models import LanguageModelLike

from bdog_graph.baselines.examples import load_examples
from bdog_graph.errors import BdogError
from bdog_graph.methods import method_named
from bdog_graph.models import specs
from bdog_graph.models.gateway import Gateway
from bdog_graph.question.loading import fingerprint
from bdog_graph.settings import Settings, models_named, with_changes
from bdog_graph.templates import load_prompts
from bdog_graph.tools.registry import require_tool
from bdog_graph.user_code import file_and_function, load_function

_SHARED = Gateway()  # keeps connections, and what each server has refused, from call to call


def gateway_for(model: str | LanguageModelLike | None) -> Gateway:
    return _SHARED if model is None or isinstance(model, str) else Gateway(model)


def resolved(settings: Settings, gateway: Gateway, model: object = None) -> Settings:
    """Settings that can be run here, and that mean the same when resumed from another folder."""
    points = method_named(settings.method).review_points
    if not set(settings.review) <= set(points):
        raise BdogError(
            f"The method {settings.method} can be reviewed only at: {', '.join(points)}."
        )
    spec = model if isinstance(model, str) else gateway.own_spec
    changes: dict[str, object] = {
        "model": specs.anchored(spec or settings.model or specs.default_model()),
        "proponent_models": [specs.anchored(each) for each in settings.proponent_models],
        "opponent_models": [specs.anchored(each) for each in settings.opponent_models],
        "blueprint_model": settings.blueprint_model and specs.anchored(settings.blueprint_model),
        "moderator_model": settings.moderator_model and specs.anchored(settings.moderator_model),
        "prompts": settings.prompts and str(_absolute(settings.prompts)),
        "examples": settings.examples and str(_absolute(settings.examples)),
    }
    if own := file_and_function(settings.method):
        load_function(_absolute(own[0]), own[1])
        changes["method"] = _anchored(settings.method)
    if any(map(file_and_function, settings.tools)):
        changes["tools"] = [_anchored(tool) for tool in settings.tools]
    chosen = with_changes(settings, changes)
    for tool in chosen.tools:
        require_tool(tool)
    gateway.require_usable(models_named(chosen))
    if chosen.cache and gateway.own_spec:
        raise BdogError("A chat model object cannot be cached. Name the model as PROVIDER:NAME.")
    load_prompts(chosen.prompts)
    if chosen.examples:
        load_examples(chosen.examples)
    return chosen


def file_digests(settings: Settings) -> dict[str, str | None]:
    """Of the files that these settings read, to tell when one has changed."""

    def digest(path: str | Path) -> str:
        return hashlib.sha256(fingerprint(Path(path))).hexdigest()[:16]

    own = file_and_function(settings.method)
    tools = {f"tool {each[1]}": each[0] for each in map(file_and_function, settings.tools) if each}
    return {
        **{name: digest(file) for name, file in tools.items()},
        "prompts": load_prompts(settings.prompts).own_hash,
        "examples": settings.examples and digest(settings.examples),
        "method": digest(own[0]) if own else None,
    }


def _anchored(name: str) -> str:
    own = file_and_function(name)
    return f"{_absolute(own[0])}:{own[1]}" if own else name


def _absolute(path: str | Path) -> Path:
    return Path(os.path.expanduser(path)).resolve()
