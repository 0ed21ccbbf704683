"""A batch of format 1 or 2 had no record. A row's debate was found by a hash of what it asked."""

from __future__ import annotations

import json
import uuid
from collections.abc import Container, Sequence
from typing import Any

from pydantic import BaseModel

from bdog_graph.migrations.files import OLDER_DEFAULTS
from bdog_graph.question.question import Question

_BATCH_DEBATES = uuid.UUID("0b9c6a52-3d1e-4c7f-8a44-6e2f5d9b17c3")
_RULES = {"rule", "bounds", "validated_by"}


class OlderIds:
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
        """`taken` are those of the rows before it, which it may repeat."""
        parts = [*self._shaping, file, digests, *self._asked]
        debate_id = _named(json.dumps(parts, sort_keys=True))
        while debate_id in taken:
            debate_id = _named(debate_id)
        return debate_id


def _named(text: str) -> str:
    return str(uuid.uuid5(_BATCH_DEBATES, ascii(text)))
