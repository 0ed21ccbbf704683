"""On a server, the queue follows the decision log while people work."""

import csv

from tests.precedents.bills import values, write_bills
from tests.precedents.test_withdrawing import taking_the_cash
from tests.server.test_decisions import remote_batch, result_of
from tests.support import needs, wait_for

pytestmark = needs("langgraph_api")
TOTAL = "total: {question: What is the total?, type: number}\n"


def test_rows_leave_the_queue_and_return_with_no_run_of_the_batch(guarded, model, tmp_path):
    def run():
        how = ["--method", "direct", "--set", "tools=read", "--review", "unsure"]
        return remote_batch(guarded, folder, out, "--form", form, *how)

    def waiting():
        guarded.post("/debates/next", "third", tab="a", leaves=True)
        return {e["thread"] for e in guarded.get("/debates/waiting", "third").json()["waiting"]}

    (folder, form), out = write_bills(tmp_path / "bills", range(1, 8)), tmp_path / "bills.csv"
    form.write_text(TOTAL)
    model.default = taking_the_cash
    threads = [row["debate_id"] for row in run()]
    for thread in threads[:5]:
        request = result_of(guarded, thread)["review"]["id"]
        assert guarded.post(f"/debates/{thread}/decide", "third", request=request).is_success
    wait_for(lambda: not waiting())
    for number, thread in enumerate(threads[:5], 1):
        seen = guarded.post(f"/debates/{thread}/view", "third").json()["stage"]
        decision = {"fields": {"total": values(number)["total"]}}
        guarded.post(f"/debates/{thread}/correct", "third", seen=seen, decision=decision)
    wait_for(lambda: waiting() == set(threads[5:]))

    # A field is added, and a correction is typed into the sheet.
    rows = run()
    with out.open("w", newline="") as sheet:
        writer = csv.DictWriter(sheet, list(rows[0]))
        writer.writeheader()
        writer.writerows([rows[0] | {"total": "1"}, *rows[1:]])
    form.write_text(f"{TOTAL}shop: Who sent it?")
    model.default = {"answer": {"shop": "Somebody"}}
    rows = run()
    assert waiting() == {row["debate_id"] for row in rows}
    assert result_of(guarded, threads[0])["fields"]["total"]["value"] == 1
    joined = rows[-1]["debate_id"]
    assert set(result_of(guarded, joined)["review"]["fields_to_review"]) == {"total", "shop"}
    assert guarded.post(f"/debates/{joined}/delete", "first").is_success
    assert guarded.post(f"/debates/{threads[-1]}/view", "first").status_code == 404
    assert model.count == 14
