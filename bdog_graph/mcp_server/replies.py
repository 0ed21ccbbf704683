"""What a tool gives back: each answer with its grounds and its doubt, and some close-ups."""

import json
from collections.abc import Iterable

from mcp.types import CallToolResult, ContentBlock, ImageContent, TextContent

from bdog_graph.blueprint.regions import Region, around
from bdog_graph.question.answered import name_of
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.images import Picture
from bdog_graph.result import Json, Result
from bdog_graph.tools.findings import failures_of
from bdog_graph.tools.zoom import close_up

_MOST_CLOSE_UPS = 4
_MOST_PLACES = 3
_SURROUNDINGS = 0.3, 0.03  # of the picture, across and down, so that a value's label is seen


def reply_for(result: Result, pictures: Iterable[Picture], debate_id: str | None) -> CallToolResult:
    answers = {name_of(path): each for path, each in result.standing.answers.items()}
    said: Json = {"status": result.status, "answers": {n: _told(e) for n, e in answers.items()}}
    said |= {"debate_id": debate_id} if debate_id else {}
    said |= {"explanation": result.reasoning} if result.reasoning else {}
    said |= {"error": result.error.message} if result.error else {}
    said |= {"warnings": failed} if (failed := failures_of(result.looks)) else {}
    content: list[ContentBlock] = [TextContent(text=json.dumps(said, ensure_ascii=False))]
    doubtful_first = sorted(answers.items(), key=lambda pair: not pair[1].doubt)
    places = [(name, place) for name, each in doubtful_first if (place := _place_of(each))]
    for number, picture in enumerate(pictures):
        for name, place in (each for each in places[:_MOST_CLOSE_UPS] if each[1].image == number):
            part = close_up(picture, place.widened(*_SURROUNDINGS))
            content.append(TextContent(text=f"Where '{name}' stands:"))
            content.append(ImageContent(data=part.base64, mime_type=part.mime_type))
    return CallToolResult(content=content, structured_content=said, is_error=bool(result.error))


def _told(answer: FieldAnswer) -> Json:
    told = answer.model_dump(mode="json", include={"value", "text", "confidence", "check"})
    told["doubt"] = None if answer.reviewer else answer.doubt
    told["grounds"] = [
        {"fact": each.fact, "check": each.check, "how": each.how}
        | {"places": [region.model_dump() for region in each.regions[:_MOST_PLACES]]}
        for each in answer.grounds
    ]
    told["witnesses"] = [{"says": each.says, "agrees": each.agrees} for each in answer.witnesses]
    told |= {"decided_by": answer.reviewer} if answer.reviewer else {}
    cells = ((n, name, e) for n, row in enumerate(answer.rows or [], 1) for name, e in row.items())
    in_doubt = [{"row": n, "column": name, "doubt": e.doubt} for n, name, e in cells if e.doubt]
    return told | {"cells_in_doubt": in_doubt} if in_doubt and not answer.reviewer else told


def _place_of(answer: FieldAnswer) -> Region | None:
    """Of a table, all its cells that are on the first one's page."""
    cells = [cell for row in answer.rows or [] for cell in row.values()] or [answer]
    firsts = (next((e.regions[0] for e in cell.grounds if e.regions), None) for cell in cells)
    return around(regions) if (regions := [each for each in firsts if each]) else None
