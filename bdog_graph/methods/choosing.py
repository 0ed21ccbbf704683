"""Settling the method and the models before anything is stored or paid for."""

from __future__ import annotations

import os

from langchain_core.language_models import LanguageModelLike

from bdog_graph.errors import BdogError
from bdog_graph.methods.registry import METHODS
from bdog_graph.models import specs
from bdog_graph.models.gateway import Gateway
from bdog_graph.settings import Settings, with_changes

_SHARED = Gateway()  # keeps connections, and what each server has refused, from call to call


def gateway_for(model: str | LanguageModelLike | None) -> Gateway:
    return _SHARED if model is None or isinstance(model, str) else Gateway(model)


def settled(settings: Settings, gateway: Gateway, model: object = None) -> Settings:
    """Settings that name their model, and mean the same when resumed from another folder."""
    if settings.method not in METHODS:
        raise BdogError(
            f"There is no method '{settings.method}'. Choose from {', '.join(METHODS)}."
        )
    spec = model if isinstance(model, str) else gateway.own_spec
    changes: dict[str, object] = {
        "model": specs.anchored(spec or settings.model or specs.default_model()),
        "proponent_models": [specs.anchored(each) for each in settings.proponent_models],
        "opponent_models": [specs.anchored(each) for each in settings.opponent_models],
        "blueprint_model": settings.blueprint_model and specs.anchored(settings.blueprint_model),
        "moderator_model": settings.moderator_model and specs.anchored(settings.moderator_model),
        "prompts": settings.prompts and os.path.abspath(os.path.expanduser(settings.prompts)),
    }
    return with_changes(settings, changes)
