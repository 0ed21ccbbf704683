"""Reading a form: from YAML, a dict, a JSON Schema or a Pydantic model."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bdog_graph.base.answers import Answers
from bdog_graph.base.field import Field
from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.base.tables import address_of, spread, spread_form
from bdog_graph.blueprint.formulas import FormulaError
from bdog_graph.blueprint.parts import canonical, one_line
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.extraction.json_schema import entries_in, schema_in
from bdog_graph.extraction.pydantic_forms import (
    Model,
    entries_of,
    form_of,
    instance_of,
    model_named,
)
from bdog_graph.extraction.rules import exact_values, require_sound
from bdog_graph.extraction.whole_schema import validator_of
from bdog_graph.limits import MAX_FIELDS, MAX_FILE_LENGTH, MAX_NAME_LENGTH

Form = dict[str, Field]
FormSource = str | os.PathLike[str] | Mapping[str, Any] | type[BaseModel]
_SHAPE = "A form gives each field a name and a question, as in `total: What is the total?`."
_KEYWORD = re.compile(r"(properties|Properties|items|\$ref)[\"']?\s*:")
_MOST_PARTS = MAX_FIELDS * 16  # names, values and brackets. Parsing is slow
_DEEPEST = 5  # levels of nesting: the form, a field, its columns, one column, its choices


def load_form(source: FormSource) -> Form:
    """For a local caller only, since text is taken for a file's name unless it looks like YAML."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_a_name(source)):
        return parse_file(Path(os.path.expanduser(source)), form_in)
    return form_in(source)


def form_in(given: object) -> Form:
    """Safe for a remote caller: text is always YAML, and never a file's name."""
    if schema := schema_in(_parsed(given) if isinstance(given, str) else given):
        given, asserts_more = entries_in(schema)
        if asserts_more:
            next(iter(given.values()))["whole_schema"] = json.dumps(schema, default=str)
    elif isinstance(given, str):
        return _checked(_entries_in_yaml(given))
    if isinstance(given, type) and issubclass(given, BaseModel):
        given = entries_of(given)
    if not isinstance(given, Mapping):
        raise BdogError(_SHAPE)
    return _checked([("", name, entry) for name, entry in given.items()])


def form_of_questions(questions: Sequence[str], choices: Sequence[str] = ()) -> Form:
    """Each field is named by its question, and has the same choices."""
    names = [one_line(each)[:MAX_NAME_LENGTH] for each in questions]
    entries = [{"question": each, "choices": list(choices)} for each in questions]
    return _checked([("", name, entry) for name, entry in zip(names, entries, strict=True)])


def as_instance(model: type[Model], form: Form, answers: Answers) -> Model:
    form, answers = spread_form(form, answers), spread(answers)
    if unknown := form_of(model).keys() - form.keys():
        raise BdogError(f"The form had no field '{min(unknown)}'.")
    # Text that does not parse as its type is passed on, so that the model refuses it.
    texts = {path: each.text for path, each in answers.items()}
    return instance_of(model, texts | exact_values(form, answers))


def _parsed(text: str) -> object:
    """Only a text that may be a schema is read with its numbers and truths. None for any other."""
    if len(text) > MAX_FILE_LENGTH or not _KEYWORD.search(text):
        return None
    if text.lstrip().startswith("{"):
        with suppress(BdogError):  # it may be YAML all the same
            return parse_json(text)
    text = _with_plain_spaces(text)
    _require_few_parts(text)
    # The reader of forms reports these. A bad tag or key raises one of Python's own errors.
    with suppress(YAMLError, ValueError, TypeError, LookupError, RecursionError):
        return YAML(typ="safe", pure=True).load(text)
    return None


def _with_plain_spaces(text: str) -> str:
    """YAML that was pasted from a web page may be indented with no-break spaces."""
    return text.replace("\u00a0", " ")


def _require_few_parts(text: str) -> None:
    with suppress(YAMLError, RecursionError):
        if next(islice(YAML(typ="base", pure=True).parse(text), _MOST_PARTS, None), None):
            raise BdogError(f"This holds far more than a form's {MAX_FIELDS} fields can.")


def _is_a_name(text: str) -> bool:
    return os.path.isfile(text) or not ("\n" in text or ": " in text or text.startswith("{"))


def _checked(entries: Sequence[tuple[str, object, object]]) -> Form:
    """Each entry has a prefix for error messages, such as "Line 3: ", a name and a definition."""
    if not entries:
        raise BdogError(f"The form is empty. {_SHAPE}")
    if len(entries) > MAX_FIELDS:
        raise BdogError(f"A form has at most {MAX_FIELDS} fields, not {len(entries):,}.")
    form: Form = {}
    for place, given, entry in entries:
        name = one_line(given) if isinstance(given, str) else ""
        if not canonical(name) or len(name) > MAX_NAME_LENGTH:
            raise BdogError(f"{place}A field's name is text, of 1 to {MAX_NAME_LENGTH} characters.")
        if canonical(name) in map(canonical, form):
            raise BdogError(f"{place}The field '{name}' is given twice.")
        if not entry or not isinstance(entry, str | Mapping | Field):
            raise BdogError(f"{place}The field '{name}' needs a question.")
        try:
            form[name] = Field.model_validate(
                {"question": entry} if isinstance(entry, str) else entry
            )
        except ValidationError as error:
            cause = describe_invalid(error)
            if any(each["type"] == "extra_forbidden" for each in error.errors()):
                cause += (
                    ". A field takes question, type, choices, day_first, rule and columns. "
                    "Inside { }, a question or a rule with a comma needs quotes"
                )
            raise BdogError(f"{place}The field '{name}' is not valid: {cause}.") from None
    for (place, *_), (name, field) in zip(entries, form.items(), strict=True):
        if address_of(name, form):
            raise BdogError(f"{place}The field '{name}' is named like a row of a table.")
        for path, each in (pair for pair in spread_form({name: field}, {}).items() if pair[1].rule):
            try:
                require_sound(path, form)
            except FormulaError as error:
                whose = path.replace("[1]", "", each is not field)
                raise BdogError(f"{place}The rule of '{whose}' {error}.") from None
        if field.whole_schema:
            validator_of(field.whole_schema)
        if field.validated_by and not model_named(field.validated_by):
            raise BdogError(
                "A Pydantic model's validators run only in the program that has them, and not on "
                "a server. Give each as a field's rule."
            )
    return form


def _entries_in_yaml(text: str) -> list[tuple[str, object, object]]:
    """Only the nodes are built, so every scalar stays text and nothing is ever constructed."""
    if len(text) > MAX_FILE_LENGTH:
        raise BdogError(f"A form has at most {MAX_FILE_LENGTH:,} characters.")
    try:
        text = _with_plain_spaces(text)
        _require_few_parts(text)
        root = YAML(typ="base", pure=True).compose(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Indent with spaces, and put quotes round a question that has a colon in it"
        raise BdogError(f"Line {line}: This is not YAML ({error.problem}). {advice}.") from None
    except (YAMLError, RecursionError) as error:
        raise BdogError(f"This is not YAML ({one_line(str(error))[:100]}).") from None
    if root is not None and not isinstance(root, MappingNode):
        raise BdogError(f"{_place(root)}{_SHAPE}")
    pairs = root.value if root else []
    return [(_place(name), _plain(name, 1), _plain(entry, 1)) for name, entry in pairs]


def _place(node: Any) -> str:
    return f"Line {node.start_mark.line + 1}: "


def _plain(node: Any, depth: int) -> Any:
    if isinstance(node, ScalarNode):
        # JSON writes a character beyond the first 65,536 as two escapes.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if depth >= _DEEPEST or len(node.value) > MAX_FIELDS:
        raise BdogError(f"{_place(node)}This holds more than a field can. {_SHAPE}")
    if isinstance(node, SequenceNode):
        return [_plain(each, depth + 1) for each in node.value]
    entry: dict[str, Any] = {}
    for key, value in node.value:
        if (name := _plain(key, _DEEPEST)) in entry:
            raise BdogError(f"{_place(key)}'{name}' is given twice.")
        entry[name] = _plain(value, depth + 1)
    return entry
