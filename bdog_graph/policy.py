"""A server's defaults and caps, which none of its users can pass. From the environment."""

import json
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from bdog_graph.base.settings import (
    BUILT_IN_TOOLS,
    MEASURE,
    METHODS,
    SEATS,
    Settings,
    models_named,
    with_changes,
)
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE
from bdog_graph.models.providers import anchored
from bdog_graph.resolve_settings import gateway_for, resolved

_DEFAULT_CAPS = {"rounds": 5, "debaters": 3, "max_entities": 40, "samples": 10}
_ONLY_LOWER = ("max_tokens", "timeout", "attempts")
OPERATORS_OWN = ("prompts", "examples", "trace_images", "verifiers", *SEATS)


def cap_variable(setting: str) -> str:
    return f"BDOG_MAX_{setting.removeprefix('max_').upper()}"


@dataclass(frozen=True)
class Policy:
    defaults: Settings
    models: list[str]
    caps: dict[str, float]
    most_tokens: int | None  # of one debate
    most_runs: int | None  # of one user, at once

    @property
    def may_measure(self) -> bool:
        return "tools" in self.defaults.model_fields_set and MEASURE in self.defaults.tools

    def settings_for(self, requested: Settings | None) -> Settings:
        """A form sends every field, so an empty one means the operator's value."""
        given = requested.model_dump(exclude_unset=True, exclude_none=True) if requested else {}
        for name in (*_ONLY_LOWER, *OPERATORS_OWN):
            if given.get(name) in ("", Settings.model_fields[name].default):
                given.pop(name, None)
        if MEASURE in given.get("tools", ()) and not self.may_measure:
            raise _refused("only its operator switches on the tool measure")
        settings = with_changes(self.defaults, {k: v for k, v in given.items() if v != ""})
        self.check(settings)  # before `resolved`, which opens the files that settings name
        return resolved(settings, gateway_for(None))

    def check(self, settings: Settings) -> None:
        if settings.method not in METHODS:
            raise _refused(f"its methods are {', '.join(METHODS)}")
        if not set(models_named(settings)) <= set(self.models):
            raise _refused(f"its models are {', '.join(self.models)}")
        for name in OPERATORS_OWN:
            if getattr(settings, name) and getattr(settings, name) != getattr(self.defaults, name):
                raise _refused(f"only its operator sets {name}")
        if not set(settings.tools) <= {*BUILT_IN_TOOLS, *self.defaults.tools}:
            raise _refused("only its operator names a tool's file")
        longest_edge = max(MAX_IMAGE_EDGE, self.defaults.image_edge or 0)
        if (settings.image_edge or 0) > longest_edge:
            raise _refused(f"image_edge may be at most {longest_edge}")
        for name, cap in self.caps.items():
            if getattr(settings, name) > cap:
                raise _refused(f"{name} may be at most {cap:g}")


def _refused(rule: str) -> BdogError:
    return BdogError(f"The server does not allow that: {rule}.", "forbidden")


def given_defaults() -> dict[str, Any]:
    try:
        return dict(json.loads(os.environ.get("BDOG_SETTINGS") or "{}"))
    except (ValueError, TypeError):
        raise BdogError('BDOG_SETTINGS is a JSON object, such as {"rounds": 2}.') from None


@cache
def policy() -> Policy:
    defaults = with_changes(None, given_defaults())
    given = defaults.model_dump(exclude_unset=True)
    caps = {name: getattr(defaults, name) for name in _ONLY_LOWER}
    for name, usual in _DEFAULT_CAPS.items():
        cap = os.environ.get(cap_variable(name)) or str(max(usual, getattr(defaults, name)))
        if not cap.isdecimal() or int(cap) < max(1, given.get(name, 1)):
            raise BdogError(f"{cap_variable(name)} must be a whole number, no less than {name}.")
        caps[name] = int(cap)
        if getattr(defaults, name) > int(cap):
            defaults = with_changes(defaults, {name: int(cap)})
    defaults = resolved(defaults, gateway_for(None))
    further = [spec.strip() for spec in os.environ.get("BDOG_ALLOWED_MODELS", "").split(",")]
    models = list(dict.fromkeys([*models_named(defaults), *map(anchored, filter(None, further))]))
    gateway_for(None).require_usable(models)
    most = map(whole_number_in, ("BDOG_MAX_DEBATE_TOKENS", "BDOG_MAX_USER_RUNS"))
    return Policy(defaults, models, caps, *most)


def whole_number_in(variable: str) -> int | None:
    given = os.environ.get(variable)
    if given and not (given.isdecimal() and int(given)):
        raise BdogError(f"{variable} must be a whole number above 0.")
    return int(given) if given else None
