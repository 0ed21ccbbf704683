import json
import random

import pytest

from bdog_graph import Decision, ask_batch, resume
from bdog_graph.audit.estimates import Entry, estimate
from bdog_graph.audit.intervals import number_right, share_right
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
    for each in others:
        resume(each, Decision(fields={"count": "3.0"}))
    colour, count = audit()["fields"].values()
    assert (count["checked"], count["accuracy"], colour["accuracy"]) == (4, 0.75, 1)
    assert count["interval"] == pytest.approx([0.194, 0.994], abs=0.001)
    assert count["sheet"]["accuracy"] == (4 + 6 * 0.75) / 10
    assert "75.0% (19.4% to 99.4%)" in bdog("audit", tmp_path / "sheet.csv").out
    assert sorted(row["count"] for row in batch(form=FORM)) == [3] * 9 + [4]
    assert (audit("--sample", 5)["waiting"], provider.count) == (1, 10)


def test_reviewed_fields_count_for_themselves_and_are_not_sampled(batch, audit):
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


def test_another_threshold_weighs_a_sampled_answer_for_those_it_stands_for():
    reviewed = [Entry(0.5, was_right=False, is_right=True)] * 10
    sampled = [Entry(0.9, True, True, is_sampled=True)] * 10
    rows = {
        each.threshold: each
        for each in estimate([*reviewed, *sampled, *[Entry(0.9)] * 80]).thresholds
    }
    assert [(rows[t].handed_over, rows[t].accuracy_of_the_rest) for t in (0.5, 0.6, 0.95)] == [
        *((0, 0.9), (0.1, 1), (1, None))
    ]


def test_the_intervals_are_the_exact_ones():
    assert share_right(50, 50) == pytest.approx((0.025 ** (1 / 50), 1), abs=2e-4)
    assert number_right(7, 10, 10) == (7, 7)
    truths = random.Random(0).choices([True, False], [9, 1], k=200)
    draws = [sum(random.Random(seed).sample(truths, 20)) for seed in range(300)]
    bounds = {right: number_right(right, 20, 200) for right in set(draws)}
    assert sum(bounds[right][0] <= sum(truths) <= bounds[right][1] for right in draws) >= 285
