import json

import pytest

from bdog_graph.jobs.scoring.metrics import credit_for_text


@pytest.mark.parametrize(
    ("metric", "answer", "golds", "credit"),
    [
        ("relaxed", "105", ["100"], 1),
        ("relaxed", "105.1", ["100"], 0),
        ("relaxed", "-100", ["100"], 0),
        ("relaxed", "0.001", ["0"], 0),
        ("relaxed", "64.9%", ["64.9"], 1),
        ("relaxed", "64.9%", ["0.649"], 1),
        ("relaxed", "5.23 billion euros", ["5.23"], 1),
        ("relaxed", "new york.", ["New York"], 1),
        ("relaxed", "York", ["New York"], 0),
        ("relaxed", "41", ["41.3"], 1),
        ("relaxed", "[2014, 2016]", ["[2014, 2016]"], 1),
        ("relaxed", "2014", ["[2014, 2016]"], 0),
        ("exact", "Yes, there is a cup.", ["yes"], 1),
        ("exact", "No cup is missing", ["no"], 0),
        ("exact", "12 cm", ["12"], 1),
        ("anls", "Domino", ["x", "dominos"], 6 / 7),
        ("anls", "abxy", ["abcd"], 0),
        ("vqa", "two", ["2"] * 4 + ["3"] * 6, 1),
        ("vqa", "2", ["2"] * 3 + ["3"] * 7, 0.9),
        ("vqa", "a dog", ["dog"] + ["cat"] * 9, 0.3),
        ("vqa", "dog", ["dog"], 1),
        ("printed", "RM 7.00", ["7"], 1),
        ("printed", "2.20", ["22.0"], 0),
        ("printed", "25 April 2018", ["25/04/18"], 1),
        ("printed", "Mr DIY (M) Sdn. Bhd.", ["MR. D.I.Y. (M) SDN BHD"], 1),
        ("printed", "IKEA", ["IKEA CHERAS"], 0),
    ],
)
def test_credit(metric, answer, golds, credit):
    assert credit_for_text(answer, golds, metric) == pytest.approx(credit)


def test_a_run_keeps_its_metric_and_counts_part_credit(provider, bdog, tmp_path):
    rows = [
        {"question": "Q?", "answer": gold, "prediction": "a wagon"} for gold in ("a wagons", "x")
    ]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = [
        "eval",
        tmp_path / "set.jsonl",
        "--out",
        tmp_path / "out",
        "--method",
        "direct",
        "--json",
    ]
    for flags in (["--metric", "anls"], []):
        assert json.loads(bdog(*command, *flags).out)["methods"]["direct"]["accuracy"] == 7 / 16
    assert "metric was anls" in bdog(*command, "--metric", "exact").err
    scored = bdog("score", tmp_path / "set.jsonl", "--metric", "anls", "--json")
    assert json.loads(scored.out)["accuracy"] == 7 / 16
