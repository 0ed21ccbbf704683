"""Nothing that rests on a withdrawn decision stays sure."""

import json

import pytest

from bdog_graph import Decision, ask, resume
from tests.fakes.small_model import SmallModel
from tests.jobs.batch.office import Office
from tests.precedents.bills import bill, cash, values
from tests.precedents.test_learning import recheck
from tests.support import needs, slow

pytestmark = [slow, pytest.mark.usefixtures("drawn_once"), needs("starlette")]
APPROVED, OTHERS = range(1, 6), range(6, 13)
TOTAL = {"question": "What is the total?", "type": "number"}


def taking_the_cash(seen):
    number = next(n for n in range(99) if f"C-{900 + n}" in seen.text)
    return {"answer": {"total": cash(number)}}


@pytest.fixture
def office(tmp_path, provider, bdog):
    """Five careless approvals have taken seven more rows out of the queue."""
    office = Office(tmp_path, provider, bdog)
    office.fields, office.questions = ["total"], {"total": TOTAL}
    office.settings = {"method": "direct", "tools": ["read"], "review": ["unsure"]}
    provider.default = taking_the_cash
    for number in (*APPROVED, *OTHERS):
        (office.files / f"{number}.pdf").write_bytes(bill(number))
    rows = office.run()
    for number in APPROVED:
        resume(rows[f"{number}.pdf"]["debate_id"], Decision())
    assert statuses(office.run()) == {("done", "")}
    return office


def statuses(rows):
    return {(rows[f"{n}.pdf"]["status"], rows[f"{n}.pdf"]["doubtful"]) for n in OTHERS}


def by_command(office, number):
    assert office.correct(f"{number}.pdf", "total", values(number)["total"]).code == 0


def in_the_sheet(office, number):
    office.type_in(f"{number}.pdf", "total", values(number)["total"])


def by_deleting(office, number):
    assert office.bdog("delete", office.rows[f"{number}.pdf"]["debate_id"]).code == 0
    (office.files / f"{number}.pdf").unlink()


def after_pruning(office, number):
    office.prune()
    in_the_sheet(office, number)


def by_forgetting(office, _):
    office.bdog("learn", "--forget")


@pytest.mark.parametrize(
    "withdraw", [by_command, in_the_sheet, by_deleting, after_pruning, by_forgetting]
)
def test_rows_return_to_the_queue_with_no_call(office, provider, withdraw):
    calls = provider.count
    for number in APPROVED:
        withdraw(office, number)
    rows = office.run()
    assert (statuses(rows), provider.count) == ({("waiting", "total")}, calls)
    assert {each["id"] for each in office.waiting()} == {
        rows[f"{n}.pdf"]["debate_id"] for n in OTHERS
    }
    assert office.run() == rows


def test_a_download_and_an_audit_know_before_the_batch_is_run_again(office):
    for number in APPROVED:
        by_command(office, number)
    assert statuses(office.download()) == {("waiting", "total")}
    promise = json.loads(office.bdog("audit", office.out, "--promise", 0.1, "--json").out)[
        "promise"
    ]
    assert (promise["is_kept"], promise["waiting"]) == (False, len(OTHERS))


def test_a_row_that_was_sure_from_the_start_is_doubted_too(office):
    (office.files / "20.pdf").write_bytes(bill(20))
    assert office.run()["20.pdf"]["status"] == "done"
    for number in APPROVED:
        by_command(office, number)
    assert office.run()["20.pdf"]["status"] == "waiting"


def test_rows_stay_sure_if_the_other_decisions_still_bear_them_out(office):
    for number in OTHERS[:4]:
        assert office.correct(f"{number}.pdf", "total", cash(number)).code == 0
    by_command(office, 1)
    assert office.run()["12.pdf"].items() >= {"status": "done", "doubtful": ""}.items()


def test_what_a_precedent_answered_by_itself_follows_the_corrected_decisions(office):
    first = ask(
        image=bill(20), form={"total": TOTAL}, model=SmallModel(believes=lambda _: {"1": 1})
    )
    assert (first.fields["total"].text, first.usage.calls) == (cash(20), 0)
    for number in APPROVED:
        by_command(office, number)
    assert recheck(first).fields["total"].text == values(20)["total"]
    by_forgetting(office, None)
    assert "have changed since" in recheck(first).fields["total"].doubt
