import pytest

from bdog_graph.jobs.evaluation.outcome import Outcome, scored
from bdog_graph.jobs.evaluation.rows import read_row
from bdog_graph.jobs.evaluation.scores import paired, score
from bdog_graph.jobs.scoring.statistics import interval, mcnemar_p
from bdog_graph.jobs.spreadsheets.reading import Record


def outcome(row_id, correct, rotation_of=None):
    fields = {"method": "m", "status": "done", "answer": "A"}
    return Outcome(id=row_id, correct=correct, rotation_of=rotation_of, **fields)


def test_the_interval_and_the_test_match_textbook_values():
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert (mcnemar_p(1, 9), mcnemar_p(5, 5), mcnemar_p(0, 0)) == (22 / 1024, 1, 1)
    assert 0 < mcnemar_p(2000, 2200) < 0.01


def test_circular_accuracy_needs_every_rotation_right_and_present():
    outcomes = [
        outcome("1", True),
        outcome("r1", False, "1"),
        outcome("2", True),
        outcome("r2", True, "2"),
    ]
    scored = score(outcomes, whole=True)
    assert (scored["accuracy"], scored["circular_accuracy"]) == (0.75, 0.5)
    assert score(outcomes, whole=False)["circular_accuracy"] is None
    assert score(outcomes[:3], whole=True)["circular_accuracy"] is None
    assert score(outcomes[::2], whole=True)["circular_accuracy"] is None


def test_rotations_of_one_question_are_one_piece_of_evidence():
    before, after = ([outcome(f"r{n}", right, "1") for n in range(8)] for right in (False, True))
    assert paired(after, before) == {"questions": 8, "fixed": 8, "broken": 0, "p_value": 1}


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [
        ("The Eiffel Tower.", "eiffel tower", True),
        ("1,200.0", "1200", True),
        ("$3.50", "3.5", True),
        ("1/2", "0.5", True),
        ("Two", "2", True),
        ("blue", '["red", "blue"]', True),
        ("−5", "-5", True),
        *[(answer, "5", False) for answer in ("-5", "−5", "-$5", "√5", ".5")],
        ("-x", "x", False),
        ("Vitamin A", "vitamin", False),
        ("1.5", "15", False),
        ("not red", "red", False),
        ("?", "!", False),
        (None, "None", False),
    ],
)
def test_free_text_is_compared_as_words_or_as_a_number(answer, gold, right):
    row = read_row(Record("", {"question": "Q?", "answer": gold}), "1", set, None)
    assert scored(row, "", answer and row.question.answer_of(answer), "exact")["correct"] == right
