"""A file that holds several documents, each of which would have its own answers."""

import re
from collections.abc import Iterable
from itertools import pairwise

from bdog_graph.question.field_answer import FieldAnswer


def starts_in(answer: FieldAnswer) -> str | None:
    return answer.remarks.several if answer.remarks else None


def documents_in(answers: Iterable[FieldAnswer], pages: int) -> list[range]:
    """Each one's pages, from 1. It is one document if no answer says where another begins."""
    said = " ".join(filter(None, map(starts_in, answers)))
    starts = {int(each) for each in re.findall(r"[0-9]{1,4}", said)} & set(range(1, pages + 1))
    return [range(*each) for each in pairwise(sorted(starts | {1, pages + 1}))]


def pages_text(pages: range) -> str:
    return f"{pages[0]}-{pages[-1]}" if pages[1:] else str(pages[0])
