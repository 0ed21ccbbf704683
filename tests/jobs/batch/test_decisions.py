"""A person's decision outlives every change to a batch, and reaches no other content."""

import json
import shutil
from pathlib import Path

import pytest

from bdog_graph import BdogError, Decision, ask, ask_batch, resume
from tests.fakes.provider import error
from tests.jobs.batch.office import Office
from tests.support import needs

CHANGES = {
    "rename": (lambda office: (office.files / "jan").rename(office.files / "january"), 0),
    "duplicate": (lambda o: shutil.copytree(o.files / "jan", o.files / "copy"), 0),
    "prune": (Office.prune, 0),
    "move the sheet": (lambda o: setattr(o, "out", o.out.rename(o.out.with_stem("moved"))), 0),
    "new sheet": (lambda office: setattr(office, "out", office.out.with_stem("other")), 0),
    "new sheet after a prune": (lambda o: (o.prune(), setattr(o, "out", o.out.with_stem("b"))), 2),
    "new field": (lambda office: office.fields.append("shop"), 4),
    "new model": (lambda office: office.settings.update(model="openai:other", again=True), 2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_correction_stands_and_only_what_is_new_is_asked(office, provider, change):
    office.run()
    assert office.correct("jan/a.png", "code", "mine").code == 0
    make, calls = CHANGES[change]
    provider.seen.clear()
    make(office)
    rows = office.run()
    assert {(file[-5:], row["code"]) for file, row in rows.items()} == {
        ("a.png", "mine"),
        ("b.png", "0011"),
    }
    assert len(provider.seen) == calls
    beside = set(office.out.parent.iterdir())
    assert (office.run(), set(office.out.parent.iterdir())) == (rows, beside)
    assert change != "new field" or not any("Which code?" in each.text for each in provider.seen)


def test_no_doubtful_row_is_done_unseen_after_a_rename_and_back(office):
    office.run(review=["unsure"])
    (office.files / "jan").rename(office.files / "other")
    office.run(review=["unsure"])
    (office.files / "other").rename(office.files / "jan")
    assert [row["status"] for row in office.run().values()] == ["waiting"] * 2


def test_it_waits_to_be_told_before_it_pays_again(office, provider):
    before = office.run()
    with pytest.raises(BdogError, match="ask 2 finished rows again, of openai:other"):
        office.run(model="openai:other")
    assert (office.rows, provider.count) == (before, 4)


def test_a_batch_keeps_its_model_when_the_default_changes(office, provider, monkeypatch):
    monkeypatch.delenv("BDOG_MODEL", raising=False)
    office.run(model="openai:chosen")
    office.add("c.png", 13)
    office.run()
    assert [each.model for each in provider.seen] == ["chosen"] * 6


def test_deleting_a_debate_takes_its_decisions_and_says_so(office):
    office.run()
    office.correct("jan/a.png", "code", "mine")
    deleted = office.bdog("delete", office.rows["jan/a.png"]["debate_id"])
    assert "the decisions on 1 answer" in deleted.err
    assert office.run()["jan/a.png"]["code"] == "0010"


def test_asking_debates_afresh_and_mentions_the_decision(office, caplog):
    office.run()
    office.correct("jan/a.png", "code", "mine")
    form = {"another name": "which code?"}
    office.provider.default = {"answer": {"another_name": "its own", "another name": "its own"}}
    ask(image=office.files / "jan/a.png", form=form, method="direct")
    assert "decided earlier: another name is 'mine'" in caplog.text
    assert office.provider.count > 4


def test_a_typed_correction_is_a_decision_but_a_mangled_cell_is_none(office):
    office.run(review=["unsure"])
    office.type_in("jan/a.png", "code", "A-7")
    office.type_in("jan/b.png", "code", "11")
    a, b = office.run().values()
    assert (a["code"], a["status"], b["code"], b["status"]) == ("A-7", "done", "0011", "waiting")
    assert len(json.loads(office.bdog("list", "--status", "waiting", "--json").out)) == 1


def test_a_cell_that_differs_from_the_pages_decision_waits_and_shows_both(office):
    debate = office.run(review=["unsure"])["jan/a.png"]["debate_id"]
    resume(debate, Decision(fields={"code": "page"}, reviewer="checker"))
    office.type_in("jan/a.png", "code", "sheet")
    assert office.run()["jan/a.png"]["status"] == "waiting"
    doubt = resume(debate).review["fields"]["code"]["doubt"]
    assert doubt == "The sheet has 'sheet', but checker decided 'page'."
    resume(debate, Decision(fields={"code": "both"}))
    assert office.run()["jan/a.png"].items() >= {"code": "both", "status": "done"}.items()


def fail_first(office):
    office.provider.plan(answerer=[error(400, "Not this one.")])
    office.run(review=["unsure"], concurrency=1)


def correct_one_field(office):
    office.fields.append("town")
    office.run()
    office.correct("jan/a.png", "code", "mine")
    office.run()


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (fail_first, lambda office: None),
        (lambda office: office.run(budget_tokens=1, concurrency=1), lambda office: None),
        (correct_one_field, lambda office: office.correct("jan/a.png", "town", "mine")),
        (Office.run, lambda office: office.questions.update(code="Which other code?")),
        (Office.run, lambda office: office.settings.update(review=["verdict"])),
    ],
)
def test_an_old_sheet_that_is_saved_again_decides_nothing(office, first, then):
    first(office)
    old = office.out.read_bytes()
    then(office)
    new = office.run()
    assert office.out.read_bytes() != old
    office.out.write_bytes(old)
    assert office.run() == new


def test_typing_into_an_old_sheet_overrules_no_decision_that_it_did_not_show(office):
    office.run()
    old = office.out.read_bytes()
    office.correct("jan/a.png", "code", "page")
    (office.files / "jan").rename(office.files / "new")
    office.run()
    office.out.write_bytes(old)
    office.type_in("jan/a.png", "code", "sheet")
    office.type_in("jan/b.png", "code", "sheet")
    assert [(row["code"], row["status"]) for row in office.run().values()] == [
        ("page", "waiting"),
        ("sheet", "done"),
    ]


def test_a_copy_of_the_sheet_takes_corrections_and_twins_that_differ_wait(office, provider):
    office.add("twin.png", 10)
    office.run(review=["verdict"])
    office.out = Path(shutil.copy(office.out, office.out.with_stem("copy")))
    for file, text in (("jan/a.png", "one"), ("twin.png", "two"), ("jan/b.png", "mine")):
        office.type_in(file, "code", text)
    assert [row["status"] for row in office.run().values()] == ["waiting", "waiting", "done"]
    assert len(json.loads(office.bdog("list", "--status", "waiting", "--json").out)) == 1
    assert provider.count == 4


def test_a_form_that_grew_is_not_paid_for_again_by_another_batch(office, provider):
    office.run()
    office.fields.append("shop")
    before, office.out = office.run(), office.out.with_stem("other")
    assert [row["code"] for row in office.run().values()] == [e["code"] for e in before.values()]
    assert provider.count == 8


def test_an_option_is_corrected_under_proposed_and_keeps_its_spelling(office, provider):
    provider.default = {"answer": "A"}
    asked = {"out": office.out, "method": "direct", "review": ["verdict"]}
    ask_batch(office.files, "Is it?", ["yes", "no"], **asked)
    office.type_in("jan/a.png", "proposed", "No")
    a, b = ask_batch(office.files, "Is it?", ["yes", "no"], **asked)
    assert (a["answer"], a["status"], b["status"]) == ("no", "done", "waiting")


def test_a_swapped_day_and_a_number_in_the_locale_are_taken(office, provider):
    provider.default = {"answer": {"day": "2018-03-05", "sum": "7"}}
    form = {
        "day": {"question": "When?", "type": "date"},
        "sum": {"question": "How much?", "type": "number"},
    }
    asked = {"form": form, "out": office.out, "method": "direct", "locale": "de-DE"}
    ask_batch(office.files, **asked)
    office.type_in("jan/a.png", "day", "03.05.2018")
    office.type_in("jan/a.png", "sum", "1.250")
    a, _ = ask_batch(office.files, **asked)
    assert (str(a["day"]), a["sum"]) == ("2018-05-03", 1250)


def test_an_edit_of_a_carried_column_is_kept(office):
    table = office.files / "rows.csv"
    table.write_text("image,note\njan/a.png,first\njan/b.png,second\n")
    office.files = table
    office.run()
    office.type_in("jan/a.png", "note", "mine")
    office.run()
    table.write_text("image,site,note\njan/a.png,1,first\njan/b.png,2,second\n")
    assert [row["note"] for row in office.run().values()] == ["mine", "second"]


@needs("starlette")
def test_batches_that_share_files_are_each_whole(office):
    first = office.run()
    office.out = office.out.with_stem("second")
    office.add("c.png", 13)
    (office.files / "jan/b.png").unlink()
    second = office.run()
    assert (office.download(), office.download("second")) == (first, second)
    for name, rows in (("answers", first), ("second", second)):
        listed = json.loads(office.bdog("list", "--batch", name, "--json").out)
        assert {each["id"] for each in listed} == {row["debate_id"] for row in rows.values()}


def audit_of(office, *flags):
    return json.loads(office.bdog("audit", office.out, "--json", *flags).out)["fields"]["code"]


def test_an_audit_counts_cells_that_were_typed_over(office):
    office.run()
    for file in office.rows:
        office.type_in(file, "code", "mine")
    assert audit_of(office).items() >= {"checked": 2, "accuracy": 0}.items()


def test_a_finished_sample_counts_while_a_larger_one_waits(office):
    for width in range(13, 19):
        office.add(f"{width}.png", width)
    office.run()
    audit_of(office, "--sample", 3)
    for each in json.loads(office.bdog("list", "--status", "waiting", "--json").out):
        resume(each["id"], Decision())
    office.fields.append("shop")
    office.run()
    assert audit_of(office, "--sample", 50).items() >= {"sampled": 3, "accuracy": 1}.items()


def ask_twice(office, *names):
    office.fields, office.questions = list(names), dict.fromkeys(names, "Which number?")
    office.machine = lambda width, name: f"{name[:2]}-{width}"


def values_of(office, **more):
    row = office.run(**more)["jan/a.png"]
    return [row[name] for name in office.fields], row["status"]


def test_two_fields_with_one_question_keep_their_own_values(office, provider):
    ask_twice(office, "seller", "buyer")
    assert values_of(office) == values_of(office) == (["se-10", "bu-10"], "done")
    office.correct("jan/a.png", "buyer", "mine")
    assert values_of(office) == (["se-10", "mine"], "done")
    office.type_in("jan/a.png", "seller", "typed")
    ask_twice(office, "client", "seller")
    assert (values_of(office), provider.count) == ((["mine", "typed"], "done"), 4)
    ask_twice(office, "buyer")
    assert values_of(office) == (["mine"], "done")


def test_a_twin_that_is_added_later_gets_nothing_of_the_first(office):
    ask_twice(office, "seller")
    office.run(review=["verdict"])
    resume(office.rows["jan/a.png"]["debate_id"], Decision(fields={"seller": "mine"}))
    ask_twice(office, "buyer", "seller")
    assert values_of(office) == (["bu-10", "mine"], "waiting")
    assert resume(office.rows["jan/a.png"]["debate_id"]).review["fields_to_review"] == ["buyer"]


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_decision_that_could_be_either_twins_waits_for_a_person(office, is_pruned):
    ask_twice(office, "seller", "buyer")
    office.run()
    office.correct("jan/a.png", "buyer", "mine")
    if is_pruned:
        office.prune()
    ask_twice(office, "ours", "theirs")
    assert values_of(office) == (["ou-10", "th-10"], "waiting")
    waiting = resume(office.rows["jan/a.png"]["debate_id"])
    assert "decided 'mine', but perhaps for another field" in waiting.fields["ours"].doubt
    resume(waiting.id, Decision(fields={"theirs": "mine"}))
    assert values_of(office) == (["ou-10", "mine"], "done")


def test_a_decision_from_another_debate_is_undone_when_that_is_deleted(office):
    first = office.run(review=["verdict"])["jan/a.png"]["debate_id"]
    resume(first, Decision(fields={"code": "mine"}))
    office.out = office.out.with_stem("second")
    office.settings |= {"model": "openai:other", "review": ["verdict"]}
    assert values_of(office) == (["mine"], "done")
    office.bdog("delete", first)
    assert values_of(office) == (["0010"], "waiting")
    assert resume(office.rows["jan/a.png"]["debate_id"]).fields["code"].text == "0010"


@pytest.mark.parametrize("is_whole_id", [True, False])
def test_a_pruned_debate_can_still_be_deleted_with_its_decisions(office, is_whole_id):
    debate = office.run()["jan/a.png"]["debate_id"]
    office.correct("jan/a.png", "code", "mine")
    office.prune()
    deleted = office.bdog("delete", debate if is_whole_id else debate[:8])
    assert "the decisions on 1 answer" in deleted.err
    assert office.bdog("delete", debate).code == 2
    office.out.unlink()
    assert values_of(office) == (["0010"], "done")


def test_a_pruned_row_is_reviewed_with_no_call(office, provider):
    office.run()
    office.prune()
    assert (values_of(office, review=["unsure"]), provider.count) == ((["0010"], "waiting"), 4)
    debate = office.rows["jan/a.png"]["debate_id"]
    assert office.bdog("show", debate, "--html", office.out.with_suffix(".html")).code == 0
    resume(debate, Decision(fields={"code": "mine"}))
    assert values_of(office) == (["mine"], "done")


@pytest.mark.parametrize("review", [[], ["verdict"]])
def test_a_file_is_queued_once_after_a_field_was_added(office, provider, review):
    office.run(review=review)
    office.fields.append("shop")
    office.run()
    if not review:
        office.bdog("audit", office.out, "--promise", 0.99)
    asked = [each["review"]["fields_to_review"] for each in office.waiting()]
    assert (asked, provider.count) == ([["code", "shop"]] * 2, 8)
    for each in office.waiting():
        resume(each["id"], Decision())
    assert json.loads(office.bdog("audit", office.out, "--promise", 0.99, "--json").out)["promise"][
        "is_kept"
    ]
    assert office.waiting() == []


def test_an_audit_asks_only_for_a_new_field_where_the_others_are_decided(office):
    for row in office.run(review=["verdict"]).values():
        resume(row["debate_id"], Decision())
    office.fields.append("shop")
    office.run(review=["unsure"], threshold=0)
    office.bdog("audit", office.out, "--sample", 2)
    assert [each["review"]["fields_to_review"] for each in office.waiting()] == [["shop"]] * 2


def test_deleting_a_row_whose_form_grew_deletes_all_its_debates(office, provider):
    office.fields.append("town")
    office.run()
    office.correct("jan/a.png", "code", "mine")
    office.fields.append("shop")
    debate, calls = office.run()["jan/a.png"]["debate_id"], provider.count
    assert "the decisions on 1 answer" in office.bdog("delete", debate).err
    office.out.unlink()
    assert (office.run()["jan/a.png"]["code"], provider.count) == ("0010", calls + 2)
