"""What older formats kept outside a debate's state: evaluations, batches and decisions."""

import hashlib
import json
import uuid
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bdog_graph.base.migrations.answers import Json
from bdog_graph.base.question import Question
from bdog_graph.blueprint.parts import canonical

OWN_TEXT_OF_FORMAT_2 = "own text"  # its key among what is derived from a picture

OLDER_DEFAULTS = {"debate_below": 0.55, "margin": 0.7}  # in formats 1 and 2
_BATCH_DEBATES = uuid.UUID("0b9c6a52-3d1e-4c7f-8a44-6e2f5d9b17c3")
_RULES = {"rule", "bounds", "validated_by", "whole_schema"}


def upgraded_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """An evaluation's `run.json`. Format 1 had no tools.

    The hash of an older release's prompts is dropped, so that its run can go on with today's.
    """
    for method in stored["methods"].values() if stored["format"] < 4 else ():
        own = method.setdefault("own", {})
        own.pop("the hash of the prompts", None)
        own |= {"tools": []} if stored["format"] == 1 else {}
    return stored


def upgraded_own_text(stored: dict[str, Any], page: str) -> dict[str, Any]:
    """A PDF's text from format 2. It was never checked, so only debates begun with it use it."""
    lines = [{"text": text, "box": box, "turn": 0, "fonts": []} for text, box in stored["lines"]]
    return {"lines": lines, "samples": [], "rest": page}


def lasting_hash(own_prompts: dict[str, str]) -> str:
    """Stored batches and evaluations are found by this hash of a user's prompt files.

    Format 1 took it together with its own prompts, so `first_prompts.json` must never change.
    """
    first = json.loads(Path(__file__).with_name("first_prompts.json").read_bytes())
    return hashlib.sha256(json.dumps(first | own_prompts, sort_keys=True).encode()).hexdigest()[:16]


def without_older_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """An evaluation's folder lists every setting. A default that has since changed is no change."""
    return {name: e for name, e in settings.items() if (name, e) not in OLDER_DEFAULTS.items()}


class OlderIds:
    """The ids that formats 1 and 2 gave to the debates of a batch's rows."""

    def __init__(self, shaping: list[Any], question: Question, settings: BaseModel) -> None:
        chosen = {name: value for name, value in shaping[0].items() if name not in OLDER_DEFAULTS}
        given = settings.model_dump(include=settings.model_fields_set & OLDER_DEFAULTS.keys())
        chosen |= {name: value for name, value in given.items() if value != OLDER_DEFAULTS[name]}
        self._shaping = [chosen, *shaping[1:]]
        self._asked: list[object] = [question.text, question.choices, question.context]
        if question.form:
            dumps = (
                e.model_dump(exclude_defaults=True, exclude=_RULES) for e in question.form.values()
            )
            self._asked.append(list(zip(question.form, dumps, strict=True)))

    def of(self, file: str, digests: Sequence[str], taken: Container[str] = ()) -> str:
        """`taken` are the ids of the rows above. A repeated row got an id of its own."""
        parts = [*self._shaping, file, digests, *self._asked]
        debate_id = _named(json.dumps(parts, sort_keys=True))
        while debate_id in taken:
            debate_id = _named(debate_id)
        return debate_id


def _named(text: str) -> str:
    return str(uuid.uuid5(_BATCH_DEBATES, ascii(text)))


def with_their_fields(
    items: Mapping[str, Json],
    batches: Iterable[Json],
    examples: Mapping[str, Json],
    keys_of: Callable[[Json], dict[str, str]],
) -> dict[str, Json]:
    """Add what can be recovered of each decision's field, which format 3 did not record. `keys_of`
    gives the keys of the decisions on a batch's debate, by path."""
    summaries = {thread: e for each in batches for thread, e in each.get("debates", {}).items()}

    def upgraded(old: Json) -> Json:
        fields: dict[str, Json] = {}
        if summary := summaries.get(old["thread"]):
            form, keys = summary["question"].get("form") or {}, keys_of(summary)
            fields = {name: each for name, each in form.items() if keys[name] == old["key"]}
        elif labelled := examples.get((old["thread"] or "").removeprefix("labels ")):
            return old | {"name": None, "columns": _columns_of(labelled["field"])}
        if len(fields) != 1:  # of twins, only one was stored, and nothing says which
            return old | {"name": None, "twins": list(fields)}
        ((name, field),) = fields.items()
        return old | {"name": name, "twins": [name], "columns": _columns_of(field)}

    return {
        key: {"all": [each if "name" in each else upgraded(each) for each in item["all"]]}
        for key, item in items.items()
    }


def _columns_of(field: Json) -> dict[str, str]:
    return {name: canonical(e["question"]) for name, e in (field.get("columns") or {}).items()}
