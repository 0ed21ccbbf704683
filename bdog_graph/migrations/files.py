"""What formats 1 and 2 kept outside a debate's state."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from bdog_graph.question.images import Picture
from bdog_graph.question.own_text import OwnLine, OwnText

OWN_TEXT_OF_FORMAT_2 = "own text"  # its key among what is derived from a picture

OLDER_DEFAULTS = {"debate_below": 0.55, "margin": 0.7}  # in formats 1 and 2


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """An evaluation's `run.json`. Format 1 had no tools.

    The hash of an older release's prompts is dropped, so that its run can go on with today's.
    """
    for method in stored["methods"].values() if stored["format"] < 3 else ():
        own = method.setdefault("own", {})
        own.pop("the hash of the prompts", None)
        own |= {"tools": []} if stored["format"] == 1 else {}
    return stored


def upgraded_own_text(stored: dict[str, Any], picture: Picture) -> OwnText:
    """It was not checked against the page, so only a debate that began with it goes on with it."""
    lines = [OwnLine(text=text, box=box, turn=0, fonts=[]) for text, box in stored["lines"]]
    return {"lines": lines, "samples": [], "rest": picture.base64}


def lasting_hash(own_prompts: dict[str, str]) -> str:
    """Stored batches and evaluations are found by this hash of a user's prompt files.

    Format 1 took it together with its own prompts, so `first_prompts.json` must never change.
    """
    first = json.loads(Path(__file__).with_name("first_prompts.json").read_bytes())
    return hashlib.sha256(json.dumps(first | own_prompts, sort_keys=True).encode()).hexdigest()[:16]


def without_older_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """An evaluation's folder lists every setting. A default that has since changed is no change."""
    return {name: e for name, e in settings.items() if (name, e) not in OLDER_DEFAULTS.items()}
