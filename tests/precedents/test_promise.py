"""`bdog audit --promise`."""

import json

import pytest
from scipy.stats import hypergeom

from bdog_graph import Decision, resume
from bdog_graph.jobs.audit.promise import errors_allowed, standing_of
from evals.promises import broken_share
from tests.support import write_pictures


def test_with_no_error_it_takes_about_what_the_exact_test_does():
    needed = standing_of([], 1000, errors_allowed(0.98, 1000)).needed
    assert hypergeom.cdf(0, 1000, 21, needed) <= 0.05 < hypergeom.cdf(0, 1000, 21, needed - 12)
    assert standing_of([True] * needed, 1000, 20).needed == 0
    after_an_error = standing_of([False] + [True] * (needed - 1), 1000, 20)
    assert after_an_error.expected >= after_an_error.needed > 50
    assert standing_of([], 40, 0).needed == 39
    assert standing_of([], 3, 5).needed == 0


@pytest.mark.parametrize("errors", [5, 6, 12])
def test_a_sheet_just_short_of_its_promise_seldom_gets_it(errors):
    assert broken_share(rows=200, errors=errors, accuracy=0.98, sheets=1500, seed=errors) <= 0.055


def test_it_queues_more_as_errors_are_found_and_claims_nothing_early(provider, bdog, tmp_path):
    def audit():
        return json.loads(bdog("audit", out, "--promise", 0.8, "--json").out)["promise"]

    def decide(*first):
        waiting = json.loads(bdog("list", "--status", "waiting", "--json", "--limit", 99).out)
        for number, each in enumerate(waiting):
            resume(each["id"], first[number] if number < len(first) else Decision())
        return len(waiting)

    out, photos = tmp_path / "trees.csv", write_pictures(tmp_path / "photos", 20)
    bdog("batch", photos, "--question", "What is it?", "--method", "direct", "--out", out)
    first = audit()
    assert (first["is_kept"], first["checks"], audit()) == (False, 9, first)
    assert "about 9 more sampled rows checked" in " ".join(
        bdog("audit", out, "--promise", 0.8).out.split()
    )
    assert decide(Decision(answer="an elm")) == 9
    second = audit()
    assert (second["is_kept"], second["fields"]["answer"]["errors"]) == (False, 1)
    assert decide() == second["checks"] > 0
    assert audit()["is_kept"]
    assert "at least 80% right" in bdog("audit", out, "--promise", 0.8).out
    assert bdog("audit", out, "--promise", 98).code == 2


def promise_on(bdog, sheet):
    return json.loads(bdog("audit", sheet, "--promise", 0.8, "--json").out)["promise"]


def test_an_error_typed_into_a_drawn_row_counts_in_the_sample(provider, bdog, tmp_path):
    out, photos = tmp_path / "trees.jsonl", write_pictures(tmp_path / "photos", 20)
    run = ["batch", photos, "--question", "What is it?", "--method", "direct", "--out", out]
    bdog(*run)
    promise_on(bdog, out)
    drawn = [e["id"] for e in json.loads(bdog("list", "--status", "waiting", "--json").out)]
    rows = [json.loads(each) for each in out.read_text().splitlines()]
    typed = [e | {"answer": "an elm"} if e["debate_id"] in drawn[:3] else e for e in rows]
    out.write_text("\n".join(map(json.dumps, typed)))
    assert promise_on(bdog, out)["fields"]["answer"]["unchecked"] == 20
    bdog(*run)
    for each in json.loads(bdog("list", "--status", "waiting", "--json").out):
        resume(each["id"], Decision())
    promise = promise_on(bdog, out)
    assert (promise["is_kept"], promise["fields"]["answer"]["errors"]) == (False, 3)


def test_copies_of_a_file_are_one_check(provider, bdog, tmp_path):
    out, photos = tmp_path / "trees.csv", write_pictures(tmp_path / "photos", 4)
    for each in list(photos.iterdir()):
        for number in range(9):
            each.with_stem(f"{each.stem} copy {number}").write_bytes(each.read_bytes())
    bdog("batch", photos, "--question", "What is it?", "--method", "direct", "--out", out)
    promise = promise_on(bdog, out)
    assert (promise["fields"]["answer"]["unchecked"], promise["checks"]) == (4, 4)
