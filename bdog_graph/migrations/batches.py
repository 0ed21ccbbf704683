"""A batch of format 1 or 2 had no record. A row's debate was found by a hash of what it asked."""

from __future__ import annotations

import json
import uuid
from collections.abc import Sequence

from bdog_graph.question.question import Question

_BATCH_DEBATES = uuid.UUID("0b9c6a52-3d1e-4c7f-8a44-6e2f5d9b17c3")


class OlderIds:
    def __init__(self, shaping: list[object]) -> None:
        self._shaping = shaping
        self._taken: set[str] = set()

    def of(self, file: str, digests: Sequence[str], question: Question) -> str:
        """Call it once for each row, in order."""
        asked: list[object] = [file, digests, question.text, question.choices, question.context]
        if question.form:
            asked.append(list(question.model_dump(exclude_defaults=True)["form"].items()))
        debate_id = _named(json.dumps([*self._shaping, *asked], sort_keys=True))
        while debate_id in self._taken:  # a row that repeats an earlier one
            debate_id = _named(debate_id)
        self._taken.add(debate_id)
        return debate_id


def _named(text: str) -> str:
    return str(uuid.uuid5(_BATCH_DEBATES, ascii(text)))
