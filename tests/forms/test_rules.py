from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest

from bdog_graph import BdogError, ask, ask_batch, check
from bdog_graph.extraction import pydantic_forms
from bdog_graph.extraction.forms import form_in, load_form
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed

pytestmark = pytest.mark.usefixtures("drawn_once")
SUM = "total == net + tax"


def form_with(rule, names=("net", "tax", "total")):
    form = {name: {"question": f"What is the {name}?", "type": "number"} for name in names}
    return form | {names[-1]: form[names[-1]] | {"rule": rule}}


def bill(**rows):
    lines = (text(f"{name}    {e}", down=60 * n) for n, (name, e) in enumerate(rows.items(), 1))
    return pdf_of("".join(lines))


def standings(result):
    names = {0.95: "sure", 0.5: "doubt"}
    return " ".join(names.get(each.confidence, "-") for each in result.fields.values())


@pytest.mark.parametrize(
    ("rule", "figures", "expected"),
    [
        (SUM, "0.10 0.20 0.30", "sure sure sure"),
        (SUM, "10.00 1.90 12.90", "doubt doubt doubt"),
        (SUM, "10.00 1.90 11.92", "doubt doubt doubt"),
        (SUM, "10.00 1.90 11.91", "- - -"),  # rounding explains it, but so does a misread digit
        (SUM, "12 30 43", "doubt doubt doubt"),
        (SUM, "20.00 0.00 20.00", "- sure -"),  # any amount could stand for both
        ("total >= net", "10.00 1.90 11.90", "- - -"),
        ("total == total", "10.00 1.90 11.90", "- - -"),
        ("total == net * tax", "3.33 300 999.00", "sure sure sure"),
        ("total == net * tax", "3.33 30 100.00", "- - -"),
        ("total == net * tax", "3.33 30 103.23", "doubt doubt doubt"),
        ("total == net / tax", "10.00 0.00 11.90", "doubt doubt doubt"),
    ],
)
def test_a_rule_allows_for_rounding_and_vouches_only_for_what_could_break_it(
    rule, figures, expected
):
    answers = dict(zip(("net", "tax", "total"), figures.split(), strict=True))
    result = check(bill(**answers), form=form_with(rule), answers=answers)
    assert standings(result) == expected
    assert [each.doubt is None for each in result.fields.values()] == ["doubt" not in expected] * 3


def test_a_value_that_was_made_to_fit_vouches_for_no_other():
    answers = {"net": "11.00", "tax": "9.00", "total": "20.00"}
    result = check(bill(net="11.00", cash="20.00"), form=form_with(SUM), answers=answers)
    assert standings(result) == "- doubt -"


def test_it_says_nothing_while_a_field_is_not_shown():
    answers = {"net": "10.00", "tax": None, "total": "11.90"}
    result = check(bill(net="10.00", total="11.90"), form=form_with(SUM), answers=answers)
    assert result.fields["total"].doubt is None


def saying(answers, **more):
    return believing(answers, *(printed("bill", n, e, n) for n, e in answers.items()), **more)


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_a_document_that_does_not_add_up_is_debated_and_keeps_its_values(provider, method):
    answers = {"number": "4711", "net": "10.00", "tax": "1.90", "total": "12.90"}
    provider.default = saying(answers)
    result = ask(image=bill(**answers), form=form_with(SUM, list(answers)), method=method)
    assert [each.value for each in result.fields.values()] == [4711, 10, 1.9, 12.9]
    assert standings(result) == "sure doubt doubt doubt"
    cause = "The rule total == net + tax fails: 12.90 against 11.90, a difference of 1.00."
    assert result.fields["net"].doubt == cause
    assert [each.path for each in result.objections if each.by == "rule"] == ["net", "tax", "total"]
    assert {seen.role for seen in provider.seen[:4] if SUM in seen.text} == {"opponent"}


@pytest.mark.parametrize(
    ("second", "expected"),
    [({"total": "20.00"}, "sure sure sure"), ({"net": "1.90", "tax": "10.00"}, "doubt doubt sure")],
)
def test_a_rule_outweighs_a_second_reading_only_if_that_breaks_it(provider, second, expected):
    answers = {"net": "10.00", "tax": "1.90", "total": "11.90"}
    provider.default = saying(answers, reader={"answer": answers | second})
    result = ask(image=bill(**answers, cash="20.00"), form=form_with(SUM), method="adaptive")
    assert standings(result) == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("total == nett + tax", "names 'nett'"),
        ("net + tax", "must be a condition"),
        ("total == net *", "cannot be read"),
        ("total == shop + 1", "type: number"),
        ("(total).real > 0", "may use only"),
        ("total == eval('1')", "may use only"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(rule, cause):
    form = "shop: Who?\nnet: {question: Net?, type: number}\ntax: {question: Tax?, type: number}\n"
    with pytest.raises(BdogError, match=f"Line 4: The rule of 'total' .*{cause}"):
        form_in(f"{form}total:\n  question: Total?\n  type: number\n  rule: {rule}")


def described(**more):
    return pydantic.Field(description="What?", **more)


class Order(pydantic.BaseModel):
    units: pydantic.PositiveInt | None = described(default=None)
    price: Decimal = described(le=100, alias="Price")
    code: Annotated[str, pydantic.StringConstraints(pattern=r"^[A-Z]\d+$")] | None = described()
    day: date | None = described(default=None, ge=date(2020, 1, 1))
    size: Literal[1, 2] | None = described(default=None)


class Checked(Order):
    @pydantic.field_validator("code")
    @classmethod
    def _is_ours(cls, code):
        if code and code.startswith("X"):
            raise ValueError("X is no code of ours")
        return code

    @pydantic.model_validator(mode="after")
    def _is_affordable(self):
        assert (self.units or 0) * self.price < 500, "too dear"
        return self


GOOD = {"units": "12", "price": "9.50", "code": "A17", "day": "2021-03-05"}


@pytest.mark.parametrize(
    ("changed", "doubts"),
    [
        ({}, {}),
        ({"units": "2.5"}, {"units": "whole number"}),
        ({"units": "-12"}, {"units": "greater than 0"}),
        ({"price": "120.00", "units": "2"}, {"price": "less than or equal to 100"}),
        ({"price": None}, {"price": "should be shown"}),
        ({"code": "a17"}, {"code": "match pattern"}),
        ({"day": "2019-03-05"}, {"day": "2020-01-01"}),
        ({"code": "X17"}, {"code": "X is no code of ours"}),
        ({"units": "99"}, dict.fromkeys(GOOD, "too dear")),
    ],
)
def test_a_pydantic_models_types_bounds_and_validators_are_rules(changed, doubts):
    answers = GOOD | changed
    fields = check(bill(**answers), form=Checked, answers=answers).fields
    found = {name: fields[name].doubt for name in GOOD if fields[name].doubt}
    assert found.keys() == doubts.keys()
    assert all(words in found[name] for name, words in doubts.items())


def test_a_type_vouches_for_no_value():
    answers = {"units": "20.00", "price": "9.50"}
    fields = check(bill(**answers), form=Checked, answers=answers).fields
    assert (fields["units"].doubt, fields["units"].witnesses) == (None, [])


def test_bounds_travel_as_data_and_validators_are_never_dropped_in_silence(monkeypatch):
    sent = [{n: e.model_dump() for n, e in load_form(each).items()} for each in (Order, Checked)]
    monkeypatch.setattr(pydantic_forms, "_with_validators", {})  # as on a server
    assert form_in(sent[0]) == load_form(Order)
    with pytest.raises(BdogError, match="validators run only in the program that has them"):
        form_in(sent[1])


def test_a_new_rule_asks_again_only_the_rows_and_fields_that_break_it(provider, tmp_path):
    (folder := tmp_path / "bills").mkdir()
    for name, total in (("a", "11.90"), ("b", "12.90")):
        (folder / f"{name}.pdf").write_bytes(
            bill(number="4711", net="10.00", tax="1.90", total=total)
        )
    answers = {"number": "4711", "net": "10.00", "tax": "1.90"}
    first_page = {}

    def reply(seen):
        if seen.role == "blueprint":
            first_page[seen.images[0]] = "12.90" if "12.90" in seen.text else "11.90"
        return saying(answers | {"total": first_page[seen.images[0]]})(seen)

    provider.default, names = reply, [*answers, "total"]
    options = {"out": tmp_path / "out.csv", "method": "adaptive", "review": ["unsure"]}
    ask_batch(folder, form=form_with(None, names), **options)
    with pytest.raises(BdogError, match="again"):
        ask_batch(folder, form=form_with(SUM, names), **options)
    provider.seen.clear()
    for again in (True, False):
        rows = ask_batch(folder, form=form_with(SUM, names), again=again, **options)
        assert ([row["status"] for row in rows], len(provider.seen)) == (["done", "waiting"], 5)
    assert "- number" not in provider.seen[0].text
    for _ in range(2):
        rows = ask_batch(folder, form=form_with(None, names), again=True, **options)
        assert ([row["status"] for row in rows], len(provider.seen)) == (["done", "done"], 5)


@pytest.mark.parametrize("rule", ["not (total > 1,000)", "total > 0 and (total < 1,000)"])
def test_a_bracket_after_a_keyword_holds_no_list(rule):
    form = {"total": {"question": "How much?", "type": "number", "rule": rule}}
    assert (
        check(pdf_of(text("Total 5")), form=form, answers={"total": 5}).fields["total"].doubt
        is None
    )
