"""Checking the method and the models before anything is stored or paid for."""

from __future__ import annotations

import hashlib
import inspect
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdog_graph.base.migrations.records import lasting_hash
from bdog_graph.base.settings import (
    MEASURE,
    OBJECT,
    READ,
    SEATS,
    TOOL,
    Named,
    Settings,
    file_and_function,
    functions_in,
    has_graph,
    installed_tools,
    models_named,
    objects_in,
    review_points,
    with_changes,
)
from bdog_graph.base.templates import load_prompts
from bdog_graph.base.user_code import load_function, load_tool
from bdog_graph.documents.loading import fingerprint
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.methods.examples import load_examples
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.providers import anchored, default_model

if TYPE_CHECKING:
    from langchain_core.language_models import LanguageModelLike

_SHARED = Gateway()  # keeps connections, and what each server has refused, from call to call


def gateway_for(model: str | LanguageModelLike | None, settings: Settings | None = None) -> Gateway:
    chat = None if isinstance(model, str) else model
    objects = objects_in(settings) if settings else {}
    return Gateway(chat, objects=objects) if chat is not None or objects else _SHARED


def resolved(settings: Settings, gateway: Gateway, model: object = None) -> Settings:
    """Settings that can be run here, and that mean the same when resumed from another folder."""
    points = review_points(settings.method)
    if not set(settings.review) <= set(points):
        raise BdogError(
            f"The method {settings.method} can be reviewed only at: {', '.join(points)}."
        )
    spec = model if isinstance(model, str) else gateway.own_spec
    changes: dict[str, object] = {
        "model": anchored(spec or settings.model or default_model()),
        "proponent_models": [anchored(each) for each in settings.proponent_models],
        "opponent_models": [anchored(each) for each in settings.opponent_models],
        "blueprint_model": settings.blueprint_model and anchored(settings.blueprint_model),
        "moderator_model": settings.moderator_model and anchored(settings.moderator_model),
        "prompts": settings.prompts and str(_absolute(settings.prompts)),
        "examples": settings.examples and str(_absolute(settings.examples)),
    }
    seats = ("moderator",) if settings.method == "graph-only" else SEATS
    for seat in (each for each in SEATS if getattr(settings, each)):
        if seat not in seats or not has_graph(settings.method):
            raise BdogError(f"The method {settings.method} has no seat for a function as {seat}.")
    own_code = _own_code(settings)
    for file, function in (*own_code.values(), *_own_verifiers(settings)):
        load_function(_absolute(file), function)
    changes |= {name: _anchored(getattr(settings, name)) for name in own_code}
    if any(map(file_and_function, settings.tools)):
        changes["tools"] = [_anchored(tool) for tool in settings.tools]
    if settings.verifiers:
        changes["verifiers"] = [
            _anchored(e) if isinstance(e, str) else e for e in settings.verifiers
        ]
    chosen = with_changes(settings, changes)
    for tool in chosen.tools:
        _require_tool(tool)
    gateway.require_usable(models_named(chosen))
    if chosen.cache and any(each.startswith(f"{OBJECT}:") for each in models_named(chosen)):
        raise BdogError("A chat model object cannot be cached. Name the model as PROVIDER:NAME.")
    load_prompts(chosen.prompts).require_all_used()
    if chosen.examples:
        load_examples(chosen.examples)
    return chosen


def file_digests(settings: Settings) -> dict[str, str | None]:
    """Of the files that these settings read, to tell when one has changed."""

    def digest(path: str | Path) -> str:
        return hashlib.sha256(fingerprint(Path(path))).hexdigest()[:16]

    tools = {f"tool {each[1]}": each[0] for each in map(file_and_function, settings.tools) if each}
    tools |= {f"verifier {name}": file for file, name in _own_verifiers(settings)}
    return {
        **{name: digest(file) for name, file in tools.items()},
        "prompts": lasting_hash(load_prompts(settings.prompts).theirs),
        "examples": settings.examples and digest(settings.examples),
        "method": None,
        **{name: digest(file) for name, (file, _) in _own_code(settings).items()},
        **{seat: _source_digest(function) for seat, function in functions_in(settings).items()},
    }


def _own_code(settings: Settings) -> dict[str, tuple[Path, str]]:
    """By setting, the user's method and seats that are in files."""
    named = {name: getattr(settings, name) for name in ("method", *SEATS)}
    return {
        n: own for n, e in named.items() if isinstance(e, str) and (own := file_and_function(e))
    }


def _own_verifiers(settings: Settings) -> list[tuple[Path, str]]:
    named = (file_and_function(each) for each in settings.verifiers if isinstance(each, str))
    return list(filter(None, named))


def _source_digest(function: Any) -> str | None:
    if isinstance(function, list):
        return " ".join(str(_source_digest(each)) for each in function)
    with suppress(OSError, TypeError):  # as for one typed at a prompt
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:16]
    return None


def _anchored(name: str) -> str:
    own = file_and_function(name)
    return f"{_absolute(own[0])}:{own[1]}" if own else name


def _absolute(path: str | Path) -> Path:
    return Path(os.path.expanduser(path)).resolve()


def _require_tool(tool: str) -> None:
    if own := file_and_function(tool):
        load_tool(*own)
    elif tool.startswith(TOOL) and not isinstance(tool, Named):
        raise BdogError(f"Give the LangChain tool itself, and not its name '{tool}'.")
    elif tool == READ and READ not in installed_tools():
        raise missing_extra("ocr", "The tool read")
    elif tool == MEASURE and MEASURE not in installed_tools():
        raise missing_extra("measure", "The tool measure")
