"""A JSON Schema as a form, and nested JSON as its answer."""

import json
from datetime import date, time
from decimal import Decimal
from enum import IntEnum

import jsonschema
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bdog_graph import BdogError, ask, ask_batch, check, resume
from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.nested import data_of
from bdog_graph.base.tables import empty_row, spread, table_of
from bdog_graph.checking import _answers_in
from bdog_graph.extraction.forms import form_in
from tests.documents import pdf_of, text
from tests.forms.filling import filling
from tests.support import needs, slow

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def list_of(items):
    return {"type": "array", "items": items}


MEET = record(
    meet=record(name=TEXT, day={"type": "string", "format": "date"}),
    heats=list_of({"$ref": "#/$defs/heat"}),
) | {
    "$defs": {
        "heat": record(
            group=TEXT,
            results=list_of(
                record(
                    rank={"anyOf": [WHOLE, TEXT]},
                    who=TEXT,
                    records={"type": ["array", "null"], "items": {"enum": ["WR", "CR"]}},
                )
            ),
        )
    }
}
RESULTS = {
    "meet": {"name": "Spring Meet", "day": "2024-05-02"},
    "heats": [
        {
            "group": "Juniors",
            "results": [
                {"rank": 1, "who": "Ada Quill", "records": ["WR", "CR"]},
                {"rank": "DNS", "who": "Bo Marsh", "records": None},
            ],
        },
        {"group": "Seniors", "results": [{"rank": 1, "who": "Cy Dunn", "records": None}]},
    ],
}
LINES = [
    ["Spring Meet", "2024-05-02"],
    ["Juniors"],
    ["1", "Ada Quill", "WR CR"],
    ["DNS", "Bo Marsh"],
    ["Seniors"],
    ["1", "Cy Dunn"],
]
PAGE = pdf_of(
    "".join(
        text(e, 40 + 180 * n, 100 + 30 * row)
        for row, cells in enumerate(LINES)
        for n, e in enumerate(cells)
    )
)
KEYS = ["item", "group", "results_rank", "results_who", "results_records"]
ROWS = [
    ["1", "Juniors", "1", "Ada Quill", "WR; CR"],
    ["1", "Juniors", "DNS", "Bo Marsh", ""],
    ["2", "Seniors", "1", "Cy Dunn", ""],
]


def replying(rows=ROWS):
    heats = [dict(zip(KEYS, row, strict=True)) for row in rows]
    return {"meet_name": "Spring Meet", "meet_day": "2 May 2024", "heats": heats}


def round_trip(schema, data):
    form, answers = form_in(schema), {}
    for name, said in _answers_in(data, form).items():
        columns = form[name].columns
        rows = (
            {n: FieldAnswer.of(columns[n], e.text) for n, e in row.items()}
            for row in said.rows or ()
        )
        answers[name] = (
            table_of([empty_row(columns) | e for e in rows])
            if columns
            else FieldAnswer.of(form[name], said.text)
        )
    return data_of(form, answers)


@pytest.mark.parametrize(
    "saved",
    [
        dict,
        json.dumps,
        lambda schema: {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}},
    ],
)
def test_a_debate_gives_json_that_fits_the_schema(provider, saved):
    provider.default = filling(replying())
    result = ask(image=PAGE, form=saved(MEET))
    assert (result.data, result.assurance) == (RESULTS, "agreed")
    jsonschema.validate(json.loads(result.model_dump_json())["data"], MEET)


def test_a_schema_may_be_written_in_yaml():
    form = form_in("type: object\nproperties:\n  total: {type: number, minimum: 0}\n")
    assert (form["total"].type, form["total"].bounds.constraints) == ("number", {"ge": "0"})


def test_a_schema_may_be_pasted_with_no_break_spaces_and_counts_as_text():
    form = form_in("type:\u00a0array\nminItems: '2'\nitems:\n\u00a0 type: number\n")
    assert form["items"].rule == "count({items}) >= 2"


def test_a_form_may_have_fields_named_like_keywords():
    form = {"type": "Of what type?", "items": {"question": "What?"}, "properties": "Which?"}
    assert list(form_in(form)) == list(form_in(json.dumps(form))) == list(form)


def test_check_takes_nested_json_and_names_a_slip_by_its_cell():
    result = check(PAGE, form=MEET, answers=RESULTS | {"confidence": 0.9})
    assert (result.data, result.objections, result.fields["meet.day"].doubt) == (RESULTS, [], None)
    wrong = json.loads(json.dumps(RESULTS).replace("Bo Marsh", "Bo Marsch"))
    assert "[2].results.who: A check" in "".join(
        f"[{n}].{k}: {e.doubt}"
        for n, row in enumerate(check(PAGE, form=MEET, answers=wrong).fields["heats"].rows, 1)
        for k, e in row.items()
    )
    with pytest.raises(BdogError, match=r"heats\[1\].results is a list"):
        check(PAGE, form=MEET, answers={"heats": [{"results": "none"}]})


@needs("openpyxl")
def test_an_inner_list_is_reviewed_corrected_and_whole_in_every_sheet(provider, tmp_path):
    import openpyxl

    (tmp_path / "in").mkdir()
    (tmp_path / "in/meet.pdf").write_bytes(PAGE)
    provider.default = filling(replying([[*ROWS[0][:4], "WR; XX"], ROWS[2]]))
    options = {"form": MEET, "review": "unsure", "method": "adaptive"}
    (row,) = ask_batch(tmp_path / "in", out=tmp_path / "out.xlsx", **options)
    assert row["status"] == "waiting"
    # The new row leaves the outer item's cells empty, and so goes on with the item above it.
    typed = {
        "heats[1].results.records": "WR; CR",
        "heats[1.1].results.rank": "DNS",
        "heats[1.1].results.who": "Bo Marsh",
    }
    decided = resume(row["debate_id"], {"fields": typed})
    assert (decided.status, decided.data) == ("done", RESULTS)
    for ending in ("xlsx", "csv", "jsonl"):
        (row,) = ask_batch(tmp_path / "in", out=tmp_path / f"out.{ending}", **options)
        assert (
            row["data"] == json.loads((tmp_path / "out.data.jsonl").read_text())["data"] == RESULTS
        )
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx")["heats"]
    assert [each[5] for each in sheet.values] == ["results.who", "Ada Quill", "Bo Marsh", "Cy Dunn"]
    assert "WR; CR" in (tmp_path / "out.heats.csv").read_text("utf-8-sig")


WORDS = st.text("abcXYZ ;[é", min_size=1, max_size=6).map(
    lambda each: f"w{' '.join(each.split())}w"
)
NUMBERS = st.integers(-9999, 9999) | st.integers(-99999, 99999).map(lambda each: each / 100)


@st.composite
def schemas_with_data(draw, depth=0):
    """A schema, and the strategy that draws its instances."""
    kind = (
        draw(st.sampled_from(["object", "array", "map"] + ["plain"] * 3 * bool(depth)))
        if depth < 4
        else "plain"
    )
    if kind == "plain":
        plain = [
            (TEXT, WORDS),
            ({"type": "number"}, NUMBERS),
            ({"type": "boolean"}, st.booleans()),
            ({"enum": [1, 2, "x"]}, st.sampled_from([1, 2, "x"])),
            ({"type": ["number", "string"]}, NUMBERS | WORDS),
        ]
        return draw(st.sampled_from(plain))
    if kind == "object":
        parts = {
            key: draw(schemas_with_data(depth + 1))
            for key in draw(
                st.sets(st.sampled_from(["a", "A", "b c", "item", "name"]), min_size=1, max_size=2)
            )
        }
        return record(**{k: e[0] for k, e in parts.items()}), st.fixed_dictionaries(
            {k: e[1] for k, e in parts.items()}
        )
    schema, values = draw(schemas_with_data(depth + 1))
    if kind == "array":
        return list_of(schema), st.lists(values, min_size=1, max_size=3)
    return {"type": "object", "additionalProperties": schema}, st.dictionaries(
        WORDS, values, min_size=1, max_size=2
    )


@given(st.data())
def test_any_nested_json_comes_back_from_its_flat_form(data):
    schema, values = data.draw(schemas_with_data())
    value = data.draw(values)
    assert round_trip(schema, value) == value


def test_what_is_not_shown_is_null_or_left_out_as_the_schema_allows():
    schema = {
        "properties": {
            "a": TEXT,
            "b": {"type": ["string", "null"]},
            "c": list_of(TEXT),
            "d": record(e=TEXT),
        }
    }
    assert round_trip(schema, {"a": None}) == {"b": None, "c": []}


@pytest.mark.parametrize(
    ("inner", "cause"),
    [
        ({"$ref": "#"}, "at a.b: it is recursive"),
        (list_of({"$ref": "#/properties/a"}), r"at a.b\[\].b: it is recursive"),
        ({"$ref": "https://example.com/s.json"}, "not in this file"),
        ({"$ref": "#/$defs/none"}, "there is no #/"),
        ({"anyOf": [record(c=TEXT), TEXT]}, "at a.b: only plain types"),
        ({"type": "array", "prefixItems": [TEXT, WHOLE]}, "tuple"),
        ({"type": "string", "pattern": "(?=a)"}, "looks ahead"),
        ({"properties": 7}, "not a valid JSON Schema"),
        ("text", "not a valid JSON Schema"),
        ({"type": "date"}, "at a.b: its type is not one of"),
        (TEXT | {"enum": [1, 2]}, "at a.b: it allows no value"),
        (list_of(TEXT) | {"minItems": "0 or 1"}, "its minItems is of a wrong type"),
        (TEXT | {"not": {"$ref": "http://127.0.0.1:9/other.json"}}, "is not in this file"),
        (TEXT | {"not": {"$ref": "#/properties/a"}}, "recursive"),
        (TEXT | {"not": {"pattern": "(?=a)"}}, "cannot be used"),
    ],
)
def test_a_schema_that_cannot_be_honoured_is_refused_with_its_path(inner, cause):
    with pytest.raises(BdogError, match=cause):
        form_in(record(a=record(b=inner)))


def test_patterns_are_few_enough_to_compile_quickly():
    rows = [record(**{f"c{n}": {"pattern": f"{t}-{n}"} for n in range(60)}) for t in range(6)]
    with pytest.raises(BdogError, match="over 300 different patterns"):
        form_in(record(**{f"t{t}": list_of(each) for t, each in enumerate(rows)}))


def test_references_that_unfold_without_end_are_refused_quickly():
    levels = {f"l{n}": {"allOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 2} for n in range(60)}
    with pytest.raises(BdogError, match="too large"):
        form_in(record(a={"$ref": "#/$defs/l0"}) | {"$defs": levels | {"l60": TEXT}})


@pytest.mark.parametrize("method", ["adaptive", "bdog", "direct"])
@slow
def test_a_schema_too_large_for_a_provider_is_asked_in_parts(provider, picture, method):
    columns = record(**{f"c{n}": {"type": ["string", "null"]} for n in range(50)})
    names = [f"t{n}" for n in range(110)]
    provider.default = filling(dict.fromkeys(names, ()) | {"last": "yes"})
    provider.holds_schemas = False
    schema = record(**dict.fromkeys(names, list_of(columns)), last={"type": "boolean"})
    result = ask(image=picture, form=schema, method=method)
    assert result.data == {name: [] for name in names} | {"last": True}
    assert all(each.schema for each in provider.seen)
    assert all(each.accepted for each in result.calls)


def test_a_pydantic_model_goes_through_its_own_schema():
    class Lane(IntEnum):
        INNER, OUTER = 1, 2

    class Swim(pydantic.BaseModel):
        """This is no question."""

        lane: Lane
        splits: list[Decimal]

    class Heat(pydantic.BaseModel):
        start: time = pydantic.Field(description="When does it start?")
        day: date = pydantic.Field(gt=date(2000, 1, 1))
        swims: list[Swim]
        note: str = "none"

    form = form_in(Heat)
    assert [each.question for each in form.values()] == [
        "When does it start?",
        "day",
        "swims",
        "note",
    ]
    assert (form["day"].bounds.constraints, form["day"].validated_by) == (
        {"gt": "2000-01-01"},
        None,
    )
    given = {"start": "7:45 PM", "day": "2024-05-02", "swims": [{"lane": 2, "splits": [30.1, 31]}]}
    heat = check(PAGE, form=Heat, answers=given).as_model(Heat)
    assert heat == Heat(
        start="19:45", day="2024-05-02", swims=[Swim(lane=2, splits=["30.1", "31"])]
    )


def test_outer_items_are_counted_afresh_when_a_long_documents_parts_are_joined():
    from bdog_graph.extraction.joining import _joined_rows

    columns = form_in(MEET)["heats"].columns

    def rows(*some):
        return [
            {
                n: FieldAnswer.of(e, text or None)
                for (n, e), text in zip(columns.items(), row, strict=True)
            }
            for row in some
        ]

    parts = [rows(ROWS[0]), rows(ROWS[1]), rows(["1", *ROWS[2][1:]])]
    assert [row["item"].value for row in _joined_rows(columns, parts)] == [1, 1, 2]


def data_from(form, given):
    return check(pdf_of(text("Harbour Books")), form=form, answers=given)


NUMBER = {"type": "number"}


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        (
            {"allOf": [record(a=record(x=TEXT)), record(a=record(y=WHOLE))]},
            {"a": {"x": "q", "y": 2}},
        ),
        ({"allOf": [record(n=NUMBER), record(n={"minimum": 0})]}, {"n": 23.8}),
        (
            record(r=list_of(record(v=list_of({"type": ["number", "null"]})))),
            {"r": [{"v": [1, None]}]},
        ),
        (record(at=TEXT | {"format": "time"}), {"at": "10:20:30Z"}),
        (record(at=TEXT | {"format": "time"}), {"at": "10:20:30.123456-02:00"}),
        (record(at=TEXT | {"format": "date-time"}), {"at": "2018-03-05T10:20:30.123-02:00"}),
    ],
)
def test_data_comes_back_as_it_was_given(schema, data):
    assert data_from(schema, data).data == data


def test_the_tighter_of_two_bounds_holds():
    schema = {"allOf": [record(n=NUMBER | {"maximum": 10}), record(n={"maximum": 50})]}
    assert form_in(schema)["n"].bounds.constraints == {"le": "10"}


def test_a_models_aliases_are_the_keys_of_its_data():
    class Shop(pydantic.BaseModel):
        shop_name: str = pydantic.Field(alias="shopName")

    shop = Shop(shopName="Harbour Books")
    for answers in ({"shopName": "Harbour Books"}, shop):
        result = data_from(Shop, answers)
        assert Shop.model_validate(result.data) == result.as_model(Shop) == shop


PERSON = record(name=TEXT, town=TEXT)


@pytest.mark.parametrize(
    ("schema", "data", "cause"),
    [
        ({"properties": {"a": PERSON}}, {"a": {"name": "Harbour Books"}}, "rest of its object"),
        (list_of(record(name=TEXT, r=list_of(PERSON))), [{"r": [{"name": "Books"}]}], "rest of"),
        (list_of({"type": "object", "additionalProperties": TEXT}), [{"a": None}], "rest of"),
        (record(a=TEXT | {"format": "time", "pattern": "Z$"}), {"a": "10:20"}, "match pattern"),
    ],
)
def test_data_that_breaks_its_schema_is_objected_to(schema, data, cause):
    (answer, *_) = [e for e in spread(data_from(schema, data).fields).values() if e.witnesses]
    assert (cause in answer.witnesses[0].says, answer.assurance) == (True, "disputed")


@pytest.mark.parametrize(
    ("inner", "right", "wrong"),
    [
        (list_of(TEXT) | {"uniqueItems": True}, ["Harbour", "Books"], ["Books", "Books"]),
        (list_of(TEXT | {"not": {"const": "x"}}), ["Books"], ["x"]),
        (
            record(c=WHOLE) | {"if": record(c={"minimum": 5}), "then": record(c={"multipleOf": 2})},
            {"c": 6},
            {"c": 7},
        ),
        ({"allOf": [TEXT | {"pattern": "^H"}, {"pattern": "s$"}]}, "Harbour Books", "Books"),
        ({"anyOf": [WHOLE | {"minimum": 1}, {"type": "boolean"}]}, 2, 0),
        (list_of(list_of(WHOLE | {"minimum": 1})), [[1, 2]], [[1, 0]]),
        (list_of(record(r=list_of(WHOLE) | {"maxItems": 2})), [{"r": [1]}], [{"r": [1, 2, 3]}]),
    ],
)
def test_what_no_field_can_check_is_checked_on_the_whole(inner, right, wrong):
    def causes(value):
        fields = data_from(record(a=record(b=inner)), {"a": {"b": value}}).fields.values()
        return [e.says for each in fields for e in each.witnesses if not e.agrees]

    assert (causes(right), any("breaks the schema" in e for e in causes(wrong))) == ([], True)


def test_a_pydantic_model_checks_what_its_fields_cannot():
    class Shop(pydantic.BaseModel):
        names: dict[str, str] = pydantic.Field(min_length=2)

    result = data_from(Shop, {"names": {"Harbour": "Books"}})
    assert "at least 2 items" in result.fields["names"].doubt


def test_a_file_of_answers_may_hold_a_list(tmp_path):
    (file := tmp_path / "answers.json").write_text('["Harbour Books"]')
    assert data_from(list_of(TEXT), file).data == ["Harbour Books"]


KEYS_OF_DATA = st.sampled_from(["a", "b"])
PLAIN = st.sampled_from([None, True, False, 0, 1, 2, 2.5, "a", "bb", "", "10:20", "null", "1"])
ANY_JSON = st.recursive(
    PLAIN | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS_OF_DATA, inner),
    max_leaves=4,
)
TYPE_NAMES = st.sampled_from(["string", "integer", "number", "boolean", "null", "array", "object"])


def nodes_of(inner):
    counts, parts = st.integers(0, 2), st.lists(inner, min_size=1, max_size=2)
    keywords = {
        **dict.fromkeys(("minimum", "exclusiveMaximum", "maxLength", "minItems"), counts),
        **dict.fromkeys(("items", "additionalProperties", "not"), inner | st.booleans()),
        **dict.fromkeys(("allOf", "anyOf", "oneOf"), parts),
        "type": TYPE_NAMES | st.lists(TYPE_NAMES, min_size=1, max_size=2, unique=True),
        "properties": st.dictionaries(KEYS_OF_DATA, inner | st.booleans()),
        "required": st.lists(KEYS_OF_DATA, unique=True),
        "enum": st.lists(PLAIN, max_size=3),
        "const": PLAIN,
        "pattern": st.sampled_from(["^a", "b$"]),
    }
    pairs = st.one_of(st.tuples(st.just(key), each) for key, each in keywords.items())
    return st.lists(pairs, max_size=3).map(dict)


NODES = st.recursive(TYPE_NAMES.map(lambda each: {"type": each}), nodes_of, max_leaves=5)
KEYWORDS = "type properties items required enum const allOf oneOf $ref title pattern minimum rule"
SLIPS = st.dictionaries(st.sampled_from(KEYWORDS.split()), ANY_JSON, max_size=1)


@settings(max_examples=150)
@given(NODES, SLIPS, ANY_JSON)
def test_any_schema_and_any_answers_give_data_or_a_cause(node, slip, data):
    try:
        json.dumps(round_trip({"properties": {"a": node | slip}}, {"a": data}))
    except BdogError as error:
        assert "This is not a valid JSON Schema" not in error.message  # noqa: PT017


def test_null_is_allowed_only_where_both_the_type_and_the_enum_allow_it():
    either = {"type": ["string", "null"]}
    form = form_in(record(a=either | {"enum": ["x", "y"]}, b=either | {"enum": ["x", "y", None]}))
    assert (form["a"].bounds.required, form["b"].bounds) == (True, None)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("schema: &a {schema: *a, parameters: *a} # items:", "Line 1"),
        ("properties: &a {b: {properties: *a}}", "too large or too deep"),
        (f"properties: {{a: {{pattern: {'a' * 1001}}}}}", "at most 1000 characters"),
    ],
    ids=["wrappers", "properties", "pattern"],
)
def test_yaml_that_holds_itself_or_too_much_is_refused(written, cause):
    with pytest.raises(BdogError, match=cause):
        form_in(written)
