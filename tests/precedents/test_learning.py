"""Precedents as a user meets them: from labels and reviews, to fewer doubts and fewer calls."""

import asyncio
import csv
import json
from itertools import product

import pytest

from bdog_graph import Decision, ask, resume
from bdog_graph.models.gateway import Gateway
from bdog_graph.review.rechecking import Recheck
from bdog_graph.storage import examples
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.precedents import Precedents
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.saver import open_storage
from bdog_graph.verification.second_reading import is_by_precedent
from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.fakes.small_model import SmallModel
from tests.forms import invoices
from tests.precedents import bills
from tests.precedents.bills import ACCOUNT, bill, cash, values, write_bills, write_labels
from tests.support import slow

pytestmark = [slow, pytest.mark.usefixtures("drawn_once")]
DECIDED, NEW = range(9), 10
OTHER_ACCOUNT, SPACED_ACCOUNT = "NL91ABNA0417164377", "DE89 3704 0044 0532 0130 00"


@pytest.fixture
def learn(bdog, tmp_path):
    def run(numbers=DECIDED, **changes):
        folder, form = write_bills(tmp_path / "old", numbers)
        labels = write_labels(tmp_path / "labels.csv", numbers, **changes)
        ended = bdog("learn", folder, "--form", form, "--gold", labels)
        assert ended.code == 0, ended.err
        return ended

    return run


@pytest.fixture
def form(tmp_path):
    return write_bills(tmp_path / "old", [])[1]


def mistaken():
    return SmallModel(believes=lambda _: {"Eastwick": 0.9, "yes": 0.9})


def texts(result):
    return {name: each.text or "not shown" for name, each in result.standing.fields.items()}


def recheck(result):
    async def run():
        async with open_debates(Gateway()) as debates:
            return await debates.recheck(result.id, Recheck())

    return asyncio.run(run())


def stored(home, kind):
    async def read():
        async with open_storage(home) as saver:
            return await RecordStore(saver.store, "local").every(kind)

    return asyncio.run(read())


def test_a_very_small_model_is_not_asked_what_precedents_are_sure_of(learn, form):
    assert "Took 45 labels of 9 files" in learn().err
    for number, changes in ((NEW, {"shop": "Tern Garden Supplies"}), (12, {})):
        result = ask(image=bill(number, **changes), form=form, model=mistaken())
        assert texts(result) == values(number, **changes)
        sure = {name for name, each in result.fields.items() if not each.doubt}
        assert sure >= {"address", "account", "total"}
        assert result.usage.calls <= 2 * (5 - len(sure))
    total = result.fields["total"]
    assert (total.check, len(total.grounds[0].regions)) == ("confirmed", 1)
    assert [each.says for each in total.witnesses] == ["decisions on 9 files point to it"]


def test_a_single_question_learns_from_a_field_that_asks_the_same(learn):
    learn()
    result = ask("To which account is it paid?", bill(NEW), model=mistaken())
    assert (result.answer, result.usage.calls, result.answers[""].doubt) == (ACCOUNT, 0, None)


def test_a_changed_value_is_never_replaced_by_the_remembered_one(learn, form):
    learn()
    for note in ("Thank you", f"Closed: {ACCOUNT}"):
        result = ask(image=bill(NEW, note, account=OTHER_ACCOUNT), form=form, model=mistaken())
        assert result.fields["account"].text == OTHER_ACCOUNT


def test_a_file_of_another_kind_gets_no_sure_value(learn, form):
    learn()
    result = ask(image=invoices.INVOICE, form=form, model=mistaken())
    assert {e.text for e in result.fields.values() if e.text and not e.doubt} <= {"Harbour Stores"}


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_a_slip_that_every_reading_shares_is_objected_to(learn, form, provider, method):
    slip = values(NEW, total=cash(NEW))
    provider.default = believing(slip, printed("bill", "total", cash(NEW), "Cash"))
    assert ask(image=bill(NEW), form=form, method=method).fields["total"].doubt is None
    learn()
    provider.seen.clear()
    result = ask(image=bill(NEW), form=form, method=method)
    total, right = result.fields["total"], values(NEW)["total"]
    assert total.text == cash(NEW)
    assert total.doubt.startswith(f"Your decisions on 9 files point to '{right}', at ")
    assert [each.offers for each in total.witnesses if each.offers] == [right]
    assert [name for name, each in result.fields.items() if each.doubt] == ["total"]
    assert any("decisions on 9 files" in e.text for e in provider.seen if e.role == "opponent")
    assert not any("decisions on" in e.text for e in provider.seen if e.role == "reader")
    unused = ask(image=bill(NEW), form=form, method=method, precedents=False)
    assert unused.fields["total"].doubt is None


def test_one_wrong_decision_is_outweighed_and_a_mended_one_replaces_it(learn, form, bdog):
    def rights():
        return [each["right"] for each in json.loads(bdog("learn", "--form", form, "--json").out)]

    learn(of_4={"total": cash(4)})
    result = ask(image=bill(NEW), form=form, model=mistaken())
    assert (result.fields["total"].text, rights()[3]) == (values(NEW)["total"], 8)
    learn()
    assert rights()[3] == 9


def test_a_decided_file_is_no_witness_to_itself(learn, form, provider):
    learn()
    provider.default = believing(values(1))
    result = ask(image=bill(1), form=form, method="direct", tools=["read"])
    assert [each.witnesses for each in result.fields.values()] == [[]] * 5


def test_nothing_crosses_to_another_owner_or_unasked_into_an_evaluation(
    learn, form, home, provider, bdog, tmp_path
):
    async def fitted(owner):
        async with open_storage(home) as saver:
            records = RecordStore(saver.store, owner)
            return await Precedents(records).fitted_to(await examples.Examples(records).every())

    def confidences(*more):
        out = tmp_path / f"run{len(more)}"
        command = ["eval", labels, "--form", form, "--out", out, "--method", "direct,tools=read"]
        assert bdog(*command, *more).code == 0
        return json.loads((out / "outcomes.jsonl").read_text())["confidence"]

    learn()
    assert (len(asyncio.run(fitted("local"))), asyncio.run(fitted("ann"))) == (5, {})
    labels = write_labels(write_bills(tmp_path / "new", [NEW])[0] / "labels.csv", [NEW])
    labels.write_text(labels.read_text().replace("file,", "image,"))
    provider.default = bills.reading_the_print
    assert confidences() < 0.8 < confidences("--set", "precedents=true")


def test_reviews_teach_and_the_next_run_clears_the_rest_with_no_call(
    provider, bdog, tmp_path, home
):
    def run():
        ended = bdog("batch", folder, "--form", form, "--out", out, *how)
        return ended.out, list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))

    folder, form = write_bills(tmp_path / "new", range(11))
    out, provider.default = tmp_path / "bills.csv", bills.reading_the_print
    how = ["--method", "direct", "--set", "tools=read", "--review", "unsure"]
    _, rows = run()
    assert {row["status"] for row in rows} == {"waiting"}
    assert stored(home, "lessons") == {}  # our own answers teach nothing
    for row in rows[:9]:
        resume(row["debate_id"], Decision(reviewer="Ann"))
    calls, (said, rows) = provider.count, run()
    assert "Rows that left the queue: 1." in said or "Rows that left the queue: 2." in said
    assert (rows[10]["status"], rows[10]["reviewer"], provider.count) == ("done", "", calls)
    assert "decisions on 9 files point to it" in bdog("show", rows[10]["debate_id"]).out

    bdog("delete", rows[0]["debate_id"])
    assert (len(stored(home, "prints")), stored(home, "precedents")) == (8, {})
    bdog("prune", "--older-than", "0d", "--yes")
    assert len(stored(home, "prints")) == 8
    assert "5 fields" in bdog("learn", "--forget").out
    assert [stored(home, each) for each in ("prints", "lessons", "precedents")] == [{}] * 3
    assert len(stored(home, "decisions")) == 40


def test_a_very_small_models_waiting_answer_gives_way_to_a_later_precedent(learn, form, home):
    before = ask(image=bill(NEW), form=form, model=mistaken(), review=["unsure"])
    assert texts(before)["total"] != values(NEW)["total"]
    assert recheck(before).review["id"] == before.review["id"]
    learn()
    after = recheck(before)
    assert (texts(after), after.usage.calls) == (values(NEW), before.usage.calls)
    assert (after.status, after.cleared) == ("done", ["total"])


@pytest.mark.parametrize("method", ["bdog", "adaptive"])
def test_a_small_models_doubt_returns_when_its_precedent_goes(learn, form, bdog, method):
    hesitant = SmallModel(believes=lambda _: {cash(NEW): 0.6, "yes": 0.6})
    before = ask(image=bill(NEW), form=form, model=hesitant, review=["unsure"], method=method)
    own = before.standing.fields["total"]
    assert "replies favour it by only" in own.doubt
    learn()
    assert texts(recheck(before))["total"] == values(NEW)["total"]
    bdog("learn", "--forget")
    after = recheck(before).standing.fields["total"]
    assert (after.text, after.confidence, after.doubt) == (own.text, own.confidence, own.doubt)


def test_only_the_latest_files_are_kept(learn, home, monkeypatch):
    monkeypatch.setattr(examples, "MAX_TRAINING_FILES", 6)
    learn(range(6))
    learn()
    assert {len(each["lessons"]) for each in stored(home, "lessons").values()} == {6}
    assert (len(stored(home, "prints")), len(stored(home, "decisions"))) == (6, 45)


def test_a_mistyped_label_is_named_and_left_out_until_it_is_mended(learn, form, home):
    said = learn(of_1={"total": "lots"}, of_4={"total": "1,2,3"}).err
    assert "Took 43 labels of 9 files" in said
    assert "total is 'lots'" in said
    assert "total is '1,2,3'" in said
    assert len(stored(home, "decisions")) == 43
    assert "left out" not in learn().err
    assert len(stored(home, "decisions")) == 45


def test_labels_of_which_none_can_be_read_are_refused(bdog, tmp_path, home):
    folder, form = write_bills(tmp_path / "old", range(2))
    (labels := tmp_path / "labels.csv").write_text("file,total\n1.pdf,lots")
    ended = bdog("learn", folder, "--form", form, "--gold", labels)
    assert (ended.code, stored(home, "decisions")) == (2, {})
    assert "total is 'lots'" in ended.err
    assert "--gold" in bdog("learn", folder, "--form", form).err


def test_a_tables_columns_are_learned(bdog, tmp_path, provider):
    goods = [invoices.TEA, invoices.BUN, invoices.JAM, invoices.OIL]
    (folder := tmp_path / "old").mkdir()
    (form := tmp_path / "form.yaml").write_text(invoices.NO_RULES)
    with (labels := tmp_path / "labels.jsonl").open("w") as file:
        for number in range(8):
            lines = [goods[(number + n) % 4] for n in range(2 + number // 4)]
            net = f"{sum(float(each[3]) for each in lines):.2f}"
            (folder / f"{number}.pdf").write_bytes(invoices.invoice(lines, net))
            print(json.dumps({"file": f"{number}.pdf"} | invoices.answers(lines, net)), file=file)
    assert bdog("learn", folder, "--form", form, "--gold", labels).code == 0
    result = ask(image=invoices.INVOICE, form=form, model=mistaken())
    assert [[e.text for e in row.values()] for row in result.fields["lines"].rows] == [
        list(each) for each in invoices.LINES
    ]
    assert (result.fields["lines"].doubt, result.usage.calls) == (None, 0)
    headings, *lines = [(a, b, d, c) for a, b, c, d in (invoices.HEADINGS, *invoices.LINES)]
    swapped = pdf_of(invoices.page(["Harbour Stores"], headings, *lines))
    assert ask(image=swapped, form=form, model=mistaken()).fields["lines"].doubt
    # Both readings take the price for the amount, and no rule says otherwise.
    provider.default = invoices.reading([(*each[:3], each[2]) for each in invoices.LINES])
    cell = (
        ask(image=invoices.INVOICE, form=form, method="adaptive").fields["lines"].rows[0]["amount"]
    )
    assert [each.offers for each in cell.witnesses if each.offers] == ["7.00"]


def test_an_earlier_value_in_a_new_place_is_not_taken(learn):
    learn()
    for account, label in product([OTHER_ACCOUNT, SPACED_ACCOUNT], ["Pay to", "New account"]):
        changed = bill(NEW, ["Do not pay to", ACCOUNT], renamed={"Pay to": label}, account=account)
        found = ask("To which account is it paid?", changed, model=mistaken()).answers[""]
        assert found.text == account if label == "Pay to" else found.text != ACCOUNT
        assert ACCOUNT not in [each.offers for each in found.witnesses]


def test_a_label_or_a_shape_that_no_decided_file_had_is_not_sure(learn, form):
    learn()
    for name, renamed, changes in [
        ("total", {"Total": "Sub total", "Cash": "Amount due"}, {}),
        ("total", {"Total": "Deposit"}, {}),
        ("order", {}, {"order": "ordered by phone"}),
        ("order", {"Order": "Your ref"}, {}),
        ("order", {}, {"order": "PO-830 rev two"}),
    ]:
        result = ask(image=bill(NEW, renamed=renamed, **changes), form=form, model=mistaken())
        assert result.fields[name].doubt, (renamed, changes)
        assert result.fields["account"].doubt is None


def test_a_field_that_was_always_missing_teaches_nothing(learn, form):
    learn(range(0, 18, 3))
    assert not is_by_precedent(ask(image=bill(NEW), form=form, model=mistaken()).fields["order"])


def test_a_batchs_own_sheet_is_not_taken_for_labels(provider, bdog, tmp_path, home):
    folder, form = write_bills(tmp_path / "new", range(2))
    out, provider.default = tmp_path / "bills.csv", bills.reading_the_print
    bdog("batch", folder, "--form", form, "--out", out, "--method", "direct", "--set", "tools=read")
    ended = bdog("learn", folder, "--form", form, "--gold", out)
    assert (ended.code, stored(home, "decisions")) == (2, {})
    assert "own sheet" in ended.err


def test_a_deleted_decision_leaves_a_precedent_that_it_no_longer_teaches(
    learn, form, home, provider, bdog, monkeypatch
):
    monkeypatch.setattr(examples, "MAX_TRAINING_FILES", 12)
    provider.default = believing(values(30, shop="Secret Suppliers"))
    first = ask(image=bill(30, shop="Secret Suppliers"), form=form, review=["verdict"])
    resume(first.id, Decision())
    learn(range(11))
    provider.default = believing(values(31))
    resume(ask(image=bill(31), form=form, review=["verdict"]).id, Decision())
    assert "secretsuppliers" in json.dumps(stored(home, "precedents"))
    bdog("delete", first.id)
    assert "secret" not in json.dumps([stored(home, e) for e in ("precedents", "prints")]).lower()


def test_a_recheck_keeps_a_debaters_doubt(learn, form, provider, bdog):
    def reply(seen):
        is_against = seen.role in ("opponent", "reader")
        return believing(values(NEW, total=cash(NEW)) if is_against else values(NEW), fact)(seen)

    provider.default, fact = reply, printed("bill", "total", values(NEW)["total"], "Total")
    before = ask(image=bill(NEW), form=form, review=["unsure"], rounds=1)
    assert before.standing.fields["total"].doubt
    learn()
    assert cash(NEW) in recheck(before).standing.fields["total"].doubt


def test_a_baselines_waiting_answer_is_rechecked(learn, form, provider):
    provider.default = lambda seen: bills.reading_the_print(seen) | {"critique": "It is right."}
    how = {"method": "self-correct", "tools": ["read"], "review": ["unsure"]}
    before = ask(image=bill(NEW), form=form, **how)
    learn()
    assert "total" in recheck(before).cleared


def test_a_field_may_be_named_like_another_column(bdog, tmp_path, home):
    folder, form = write_bills(tmp_path / "old", [1])
    form.write_text("name: Who?\nfield_name: Where?\nphoto: Is there one?")
    (labels := tmp_path / "labels.csv").write_text("file,name,field_name,photo\n1.pdf,Ann,North,no")
    assert bdog("learn", folder, "--form", form, "--gold", labels).code == 0
    decided = [each["all"][0]["answer"]["text"] for each in stored(home, "decisions").values()]
    assert sorted(decided) == ["Ann", "North", "no"]


@pytest.mark.parametrize("named", ["2023/1.pdf", "C:\\scans\\2023\\1.pdf", "../2023/1.pdf"])
def test_a_label_for_a_namesake_in_another_folder_is_no_decision(bdog, tmp_path, home, named):
    folder, form = write_bills(tmp_path / "2024", [1])
    (labels := tmp_path / "labels.csv").write_text(f"file,shop\n{named},Ann")
    ended = bdog("learn", folder, "--form", form, "--gold", labels)
    assert (ended.code, "names none of the files" in ended.err) == (2, True)
    labels.write_text(f"file,shop\n{named},Ann\n2024/1.pdf,Bob")
    assert "name no file" in bdog("learn", folder, "--form", form, "--gold", labels).err
    (decided,) = stored(home, "decisions").values()
    assert [each["answer"]["text"] for each in decided["all"]] == ["Bob"]


def with_rivals(*rows):
    return pdf_of(bills.page([*bills.rows_of(NEW, total="100.00")[:-3], *rows]))


RIVALS = [
    ([["Amount due", "115"]], "115"),
    ([["", "Amount due"], ["", "115.00"]], "115.00"),
    ([["Shipping", "15.00"], ["Grand total", "115.00"]], "115.00"),
    ([["Amount due", "1,115.00"]], "1,115.00"),
    ([["Voucher", "20.00"], ["Left to pay", "80.00"]], "80.00"),
    ([["Delivery", "15.00"], ["Total", "115.00"]], "115.00"),
    ([["115.00", "to pay"]], "115.00"),
    ([["Left to pay", "80"]], "80"),
    ([["Left to pay"], ["80.00"]], "80.00"),
]


@pytest.mark.parametrize(("rows", "right"), RIVALS)
def test_a_precedent_is_unsure_beside_a_rival_that_it_has_never_met(learn, provider, rows, right):
    learn()
    form, page = {"total": {"question": "What is the total?", "type": "number"}}, with_rivals(*rows)
    provider.default = believing({"total": "100.00"}, reader={"answer": {"total": right}})
    assert right in ask(image=page, form=form, method="adaptive").fields["total"].doubt
    assert ask(image=page, form=form, method="direct", tools=["read"]).fields["total"].doubt
    model = SmallModel(believes=lambda _: {right: 0.9, "yes": 0.9})
    assert ask(image=page, form=form, model=model).fields["total"].text == right
    assert ask(image=page, form=form, model=mistaken()).fields["total"].doubt


def test_a_rival_of_a_name_counts_too(bdog, tmp_path):
    names = [
        f"{first} {last}" for first in ("Ann", "Tom", "Sue") for last in ("Lane", "Reed", "Hill")
    ]
    folder, form = write_bills(tmp_path / "old", [])
    form.write_text("buyer: Who is billed?")
    for number, name in enumerate(names):
        (folder / f"{number}.pdf").write_bytes(bill(number, ["Bill to", name]))
    rows = "".join(f"{number}.pdf,{name}\n" for number, name in enumerate(names))
    (labels := tmp_path / "labels.csv").write_text(f"file,buyer\n{rows}")
    assert bdog("learn", folder, "--form", form, "--gold", labels).code == 0
    model, usual = (
        SmallModel(believes=lambda _: {"Zed Quill": 0.9, "yes": 0.9}),
        ["Bill to", "Pat Wood"],
    )
    assert ask("Who is billed?", bill(NEW, usual), model=model).answer == "Pat Wood"
    page = pdf_of(bills.page([*bills.rows_of(NEW, usual), ["Payer", "Zed Quill"]]))
    assert ask("Who is billed?", page, model=model).answer == "Zed Quill"


def test_a_rival_of_a_code_counts_too(learn):
    learn()
    page = bill(NEW, ["Replaces order", "PO-555"])
    assert ask("What is the order number?", page, model=mistaken()).answers[""].doubt


@pytest.mark.parametrize(
    ("number", "name", "row", "second"),
    [
        (NEW, "shop", ["Sold for", "Zed Quill"], "Zed Quill"),
        (NEW, "shop", ["Please pay our agent Zed Quill"], "Zed Quill"),
        (NEW, "order", ["Replaced by", "PO 555"], "PO 555"),
        (NEW, "total", ["Add 15.00 for shipping"], "56.70"),
        (12, "order", ["Your ref", "88123"], "88123"),  # against a learned "not shown"
    ],
)
def test_a_reading_that_no_decision_has_ruled_out_is_not_outvoted(
    learn, form, provider, number, name, row, second
):
    learn()
    provider.default = believing(
        values(number), reader={"answer": values(number, **{name: second})}
    )
    assert second in ask(image=bill(number, row), form=form, method="adaptive").fields[name].doubt


def test_a_small_model_is_asked_before_a_new_code_is_called_not_shown(learn):
    learn()
    model = SmallModel(believes=lambda _: {"88123": 0.9, "yes": 0.9})
    answer = ask("What is the order number?", bill(12, ["Your ref", "88123"]), model=model).answers[
        ""
    ]
    assert answer.text == "88123" or answer.doubt


@pytest.mark.parametrize("second", [cash(NEW), "41.10", "not_shown"])
def test_a_precedent_outvotes_a_reading_that_is_ruled_out_or_slipped(learn, form, provider, second):
    learn()
    provider.default = believing(values(NEW), reader={"answer": values(NEW, total=second)})
    assert ask(image=bill(NEW), form=form, method="adaptive").fields["total"].doubt is None


def test_a_withdrawn_value_is_never_taken_for_the_models_own(learn, bdog, tmp_path):
    form = {"total": {"question": "What is the total?", "type": "number"}}
    labels = ["Due", "Owing", "Payable", "Balance", "Final", "Sum", "Gross", "Overall", "In all"]
    folder, whole_form = write_bills(tmp_path / "old", [])
    for number, label in enumerate(labels):
        (folder / f"{number}.pdf").write_bytes(bill(number, [label, f"{400 + number}.00"]))
    gold = write_labels(tmp_path / "labels.csv", DECIDED)
    assert bdog("learn", folder, "--form", whole_form, "--gold", gold).code == 0
    page = bill(NEW, ["Altogether", "410.00"])
    first = ask(image=page, form=form, model=mistaken(), review=["unsure"])
    assert (first.status, first.usage.calls) == ("done", 0)
    bdog("learn", "--forget")
    assert recheck(first).status == "waiting"
    learn()  # from bills that have no such amount
    assert recheck(first).status == "waiting"


def test_two_fields_with_one_question_learn_apart(bdog, tmp_path):
    folder, form = write_bills(tmp_path / "old", DECIDED)
    form.write_text(
        "\n".join(f"{e}: {{question: How much?, type: number}}" for e in ("due", "paid"))
    )
    rows = [f"{n}.pdf,{values(n)['total']},{cash(n)}" for n in DECIDED]
    (labels := tmp_path / "labels.csv").write_text("\n".join(["file,due,paid", *rows]))
    bdog("learn", folder, "--form", form, "--gold", labels)
    found = texts(ask(image=bill(NEW), form=form, model=mistaken()))
    assert found == {"due": values(NEW)["total"], "paid": cash(NEW)}


def test_deleting_a_pruned_debate_takes_its_text_from_the_precedents(form, home, provider, bdog):
    provider.default = believing(values(30, shop="Secret Suppliers"))
    debate = ask(image=bill(30, shop="Secret Suppliers"), form=form, review=["verdict"]).id
    resume(debate, Decision())
    assert bdog("prune", "--older-than", "0.001s").code == 0
    kinds = ("prints", "lessons", "decisions")
    assert "Secret" in json.dumps([stored(home, each) for each in kinds])
    assert bdog("delete", debate).code == 0
    assert [stored(home, each) for each in kinds] == [{}] * 3


def test_a_value_inside_a_sentence_is_learned(bdog, provider, tmp_path):
    states = ["Ohio", "New York", "Texas", "North Carolina", "Maine", "Utah", "Idaho", "New Mexico"]
    (tmp_path / "decided").mkdir()

    def contract(number, state):
        lines = [
            f"Made by Firm {number} of {states[number - 1]} and by its buyer",
            f"It is governed by the laws of the State of {state} in full",
            "Notices go to the Head Office by post or by hand",
        ]
        return pdf_of(
            "".join(text(e, 20, 100 + 30 * ((n + number) % 3)) for n, e in enumerate(lines))
        )

    for number, state in enumerate(states[:-1]):
        (tmp_path / f"decided/{number}.pdf").write_bytes(contract(number, state))
    labels = "".join(f"{number}.pdf,{state}\n" for number, state in enumerate(states[:-1]))
    (tmp_path / "gold.csv").write_text(f"file,law\n{labels}")
    (tmp_path / "form.yaml").write_text("law: Which state's law governs it?")
    bdog(
        "learn",
        tmp_path / "decided",
        "--form",
        tmp_path / "form.yaml",
        "--gold",
        tmp_path / "gold.csv",
    )
    provider.default = believing({"law": "Idaho"})
    answer = ask(image=contract(7, states[-1]), form=tmp_path / "form.yaml").fields["law"]
    assert [each.offers for each in answer.witnesses if each.kind == "precedent"] == ["New Mexico"]
