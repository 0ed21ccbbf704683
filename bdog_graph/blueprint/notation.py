"""Reading an edit that a person typed in the way that edits are shown."""

import re

from pydantic import ValidationError

from bdog_graph.blueprint.edits import Edit
from bdog_graph.errors import BdogError, describe_invalid

_OPS = {"+": "add", "~": "update", "-": "prune"}
_FORMS = (
    r"(?![^>]*:[^>]*=)(?P<entity>.+?)->(?P<relation>.+?)->(?P<target>.+?)( becomes (?P<value>.+))?",
    r"(?P<entity>.+?):(?P<attribute>.+?)(=(?P<value>.+))?",
    r"(?P<entity>((?!->|=).)+?)( becomes (?P<value>.+))?",
)


def is_edit(line: str) -> bool:
    return line[:1] in _OPS


def parse_edit(line: str) -> Edit:
    """Such as `+ cat: colour = black # seen on the left`."""
    item, _, reason = line[1:].partition(" # ")
    match = next(filter(None, (re.fullmatch(form, item.strip()) for form in _FORMS)), None)
    if match is None:
        raise BdogError("Write ENTITY, ENTITY: ATTRIBUTE = VALUE, or ENTITY -> LABEL -> ENTITY.")
    try:
        return Edit.model_validate({"op": _OPS[line[0]], "reason": reason, **match.groupdict()})
    except ValidationError as error:
        raise BdogError(f"That is not an edit: {describe_invalid(error)}.") from None
