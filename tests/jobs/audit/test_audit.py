import json
import random

import pytest

from bdog_graph import Decision, ask_batch, resume
from bdog_graph.jobs.audit.estimates import AuditedAnswer, estimate
from bdog_graph.jobs.scoring.statistics import interval, number_right
from tests.documents import pdf_of, text
from tests.forms.filling import filling
from tests.support import write_pictures

FORM = {"colour": "Which colour?", "count": {"question": "How many?", "type": "number"}}
QUICK = {"method": "direct", "concurrency": 1}


@pytest.fixture
def audit(bdog, tmp_path):
    def run(*options):
        ran = bdog("audit", tmp_path / "sheet.csv", "--json", *options)
        return json.loads(ran.out) if ran.code == 0 else ran.err

    return run


@pytest.fixture
def batch(provider, tmp_path):
    photos = write_pictures(tmp_path / "photos", 10)
    provider.default = filling({"colour": "not_shown", "count": "3"})
    return lambda **asked: ask_batch(photos, out=tmp_path / "sheet.csv", **QUICK | asked)


def waiting(rows):
    return [row["debate_id"] for row in rows if row["status"] == "waiting"]


def test_a_sample_is_drawn_once_decided_and_counted(batch, audit, provider, bdog, tmp_path):
    batch(form=FORM)
    assert audit("--sample", 4)["waiting"] == audit("--sample", 4)["waiting"] == 4
    assert audit()["fields"]["count"]["accuracy"] is None
    first, *others = waiting(batch(form=FORM))
    assert "only confirms" in resume(first, Decision(action="another_round")).review["error"]
    resume(first, Decision(fields={"count": "4"}))
    assert audit()["fields"]["count"]["accuracy"] is None
    for each in others:
        resume(each, Decision(fields={"count": "3.0"}))
    colour, count = audit()["fields"].values()
    assert (count["checked"], count["accuracy"], colour["accuracy"]) == (4, 0.75, 1)
    assert count["interval"] == pytest.approx([0.194, 0.994], abs=0.001)
    assert count["sheet"]["accuracy"] == (4 + 6 * 0.75) / 10
    assert "75.0% (19.4% to 99.4%)" in bdog("audit", tmp_path / "sheet.csv").out
    assert sorted(row["count"] for row in batch(form=FORM)) == [3] * 9 + [4]
    assert (audit("--sample", 5)["waiting"], provider.count) == (1, 10)


def test_reviewed_fields_count_for_themselves_and_are_not_sampled(batch, audit, provider):
    provider.default = filling({"colour": "not_shown", "count": "3 or 4"})
    for each in waiting(batch(form=FORM, review=["unsure"], threshold=0.6)):
        resume(each, Decision(fields={"count": "9"}))
    audit("--sample", 2)
    for each in waiting(batch(form=FORM, review=["unsure"], threshold=0.6)):
        assert resume(each).review["fields_to_review"] == ["colour"]
        resume(each, Decision())
    colour, count = audit()["fields"].values()
    assert (count["checked"], count["accuracy"], count["sheet"]["accuracy"]) == (10, 0, 1)
    assert (colour["checked"], colour["unchecked"]) == (2, 8)


def test_a_single_question_is_the_field_answer(batch, audit, provider, tmp_path):
    provider.default = {"answer": "B"}
    asked = {"question": "Which?", "choices": ["ash", "beech"]}
    batch(**asked)
    audit("--sample", 2)
    rows = batch(**asked)
    assert {row["answer"] for row in rows} == {"beech"}
    first, second = waiting(rows)
    resume(first, Decision(answer="A"))
    resume(second, Decision())
    assert audit()["fields"]["answer"]["accuracy"] == 0.5
    batch(**asked)
    assert len(list(tmp_path.glob("sheet*"))) == 1
    (tmp_path / "gold.csv").write_text("file,answer\n0.png,B\n1.png,beech\n2.png,ash\n3.png,b")
    assert audit("--gold", tmp_path / "gold.csv")["fields"]["answer"]["accuracy"] == 0.75


def test_labels_do_the_same(batch, audit, tmp_path):
    batch(form=FORM)
    gold = tmp_path / "gold.csv"
    gold.write_text('Image;Count;Colour\nphotos\\0.png;"3,0";not shown\n1.png;4;\nlost.png;1;red\n')
    found = audit("--gold", gold)
    figures = [(each["checked"], each["accuracy"]) for each in found["fields"].values()]
    assert (figures, found["unused"]) == ([(1, 1), (2, 0.5)], 1)
    for rows, cause in (("0.png,many", "row 2: count is 'many'"), ("x.png,1", "names none")):
        gold.write_text(f"file,count\n{rows}")
        assert cause in " ".join(audit("--gold", gold).split())


def test_a_label_that_is_typed_as_printed_is_the_value_meant_or_is_refused(
    audit, provider, tmp_path
):
    (folder := tmp_path / "bills").mkdir()
    (folder / "german.pdf").write_bytes(pdf_of(text("12.500") + text("84,50", down=200)))
    (folder / "bare.pdf").write_bytes(pdf_of(text("12.500")))
    provider.default = filling({"count": "12.5"})
    form, sheet = {"count": FORM["count"]}, tmp_path / "sheet.csv"
    ask_batch(folder, out=sheet, form=form, tools="read", **QUICK)

    def audited(row):
        (gold := tmp_path / "gold.csv").write_text(f"file,count\n{row}")
        found = audit("--gold", gold)
        return " ".join(found.split()) if isinstance(found, str) else found["fields"]["count"]

    assert audited("german.pdf,12.500")["accuracy"] == 0
    assert audited("german.pdf,1.25000E+01")["accuracy"] == 1
    assert "could be 12.5 or 12500" in audited("bare.pdf,12.500")
    assert "cut it short" in audited("bare.pdf,1.23457E+11")


def test_labels_whose_dates_run_the_other_way_get_a_warning(batch, bdog, provider, tmp_path):
    provider.default = filling({"day": "25/03/2018"})
    batch(form={"day": {"question": "When?", "type": "date", "day_first": True}})
    days = {"03/25/2018": True, "25/03/2018": False, "2018-03-25": False, "20180325": False}
    for day, is_turned in days.items():
        (gold := tmp_path / "gold.csv").write_text(f"file,day\n0.png,{day}\n1.png,04/05/2018\n")
        ran = bdog("audit", tmp_path / "sheet.csv", "--gold", gold)
        assert (ran.code, "Warning: " in ran.err and "row 2" in ran.err) == (0, is_turned)


@pytest.mark.parametrize(
    ("field", "said", "corrected"),
    [({}, "AB 123", "XY 123"), ({}, "7", "007"), ({"choices": ["A", "A-"]}, "A", "A-")],
)
def test_a_corrected_code_was_wrong(batch, audit, provider, field, said, corrected):
    provider.default = filling({"code": said})
    for each in waiting(batch(form={"code": {"question": "Which?", **field}}, review=["verdict"])):
        resume(each, Decision(fields={"code": corrected}))
    assert audit()["fields"]["code"]["accuracy"] == 0


def test_labels_judge_rows_that_wait_and_never_go_to_a_namesake(batch, audit, tmp_path):
    (tmp_path / "photos/sub").mkdir()
    (tmp_path / "photos/sub/1.png").write_text("no picture")
    assert len(waiting(batch(form=FORM, review=["verdict"]))) == 10
    (gold := tmp_path / "gold.csv").write_text("file,count\n0.png,3\nsub/1.png,9\n")
    found = audit("--gold", gold)
    assert (found["fields"]["count"]["accuracy"], found["unused"], found["left_out"]) == (1, 1, 1)


def test_a_sample_leaves_the_queue_when_the_form_changes(batch, audit):
    earlier = [row["debate_id"] for row in batch(form=FORM)]
    audit("--sample", 2)
    batch(form={"colour": "What colour is it?"})
    assert {resume(each).status for each in earlier} == {"done"}


def test_doubtful_answers_in_a_sample_say_nothing_once_all_doubtful_ones_are_reviewed():
    sample = [
        AuditedAnswer(0.5, False, True, is_sampled=True),
        AuditedAnswer(0.9, True, True, is_sampled=True),
    ] * 7
    found = estimate(sample + [AuditedAnswer(0.5, False, True), AuditedAnswer(0.9)] * 13)
    assert (found.accuracy, found.sheet.accuracy) == (0.5, 1)


def test_a_sure_answer_in_a_sample_stands_for_surer_ones_too():
    reviewed, sampled = AuditedAnswer(0.5, False, True), AuditedAnswer(0.9, True, True, True)
    found = estimate([reviewed, sampled, sampled, AuditedAnswer(0.95)], threshold=0.8)
    assert (found.sampled, found.accuracy) == (2, 0.75)


def test_a_few_reviewed_answers_leave_further_files_uncertain():
    found = estimate([AuditedAnswer(0.5, was_right=True, is_right=True)] * 4)
    assert found.interval == pytest.approx((0.025 ** (1 / 4), 1), abs=2e-4)
    assert found.sheet.interval == (1, 1)


def test_another_threshold_weighs_a_sampled_answer_for_those_it_stands_for():
    reviewed = [AuditedAnswer(0.5, was_right=False, is_right=True)] * 10
    sampled = [AuditedAnswer(0.9, True, True, is_sampled=True)] * 10
    rows = {
        each.threshold: each
        for each in estimate([*reviewed, *sampled, *[AuditedAnswer(0.9)] * 80]).thresholds
    }
    assert [(rows[t].handed_over, rows[t].accuracy_of_the_rest) for t in (0.5, 0.6, 0.95)] == [
        *((0, 0.9), (0.1, 1), (1, None))
    ]


def test_the_intervals_are_the_exact_ones():
    assert interval(50, 50, "exact") == pytest.approx((0.025 ** (1 / 50), 1), abs=2e-4)
    assert number_right(7, 10, 10) == (7, 7)
    truths = random.Random(0).choices([True, False], [9, 1], k=200)
    draws = [sum(random.Random(seed).sample(truths, 20)) for seed in range(300)]
    bounds = {right: number_right(right, 20, 200) for right in set(draws)}
    assert sum(bounds[right][0] <= sum(truths) <= bounds[right][1] for right in draws) >= 285


def test_correcting_an_audits_decision_changes_the_count(batch, audit, bdog):
    batch(form=FORM)
    audit("--sample", 2)
    for each in (drawn := waiting(batch(form=FORM))):
        resume(each, Decision())
    assert audit()["fields"]["count"]["accuracy"] == 1
    assert bdog("correct", drawn[0], "--field", "count", "--answer", "4").code == 0
    count = audit()["fields"]["count"]
    assert (count["checked"], count["accuracy"]) == (2, 0.5)


def test_labels_of_a_namesake_in_another_folder_are_not_used(batch, audit, tmp_path):
    batch(form=FORM)
    write_pictures(tmp_path / "last year", 1)
    (gold := tmp_path / "gold.csv").write_text("file,count\nlast year/0.png,4\nphotos/0.png,3")
    found = audit("--gold", gold)
    assert (found["unused"], found["fields"]["count"]["accuracy"]) == (1, 1)
