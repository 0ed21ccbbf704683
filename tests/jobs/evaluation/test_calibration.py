import pytest

from bdog_graph.jobs.evaluation.outcome import Outcome
from bdog_graph.jobs.evaluation.scores import calibration


def outcomes(*groups):
    """Each group is a confidence, and how many answers with it were right and wrong."""
    return [
        Outcome(id="1", method="m", status="done", confidence=confidence, correct=correct)
        for confidence, right, wrong in groups
        for correct in [True] * right + [False] * wrong
    ]


def test_the_suggested_threshold_is_the_lowest_that_reaches_the_target():
    figures = calibration(
        outcomes((0.95, 29, 1), (0.7004, 7, 3), (0.3, 10, 40), (None, 5, 5)), [0.9, 0.95, 0.99]
    )
    found = [(each["threshold"], each["handed_over"]) for each in figures["suggested"]]
    assert found == [(0.7, 0.6), (0.95, 0.7), (None, None)]
    assert figures["surest_half"] == pytest.approx((29 + 7 + 10 * 0.2) / 50)
    assert figures["error"] == pytest.approx((0.5 + 0.004 + 5) / 90)


def test_a_few_lucky_answers_suggest_nothing():
    assert (
        calibration(outcomes((0.99, 5, 0), (0.5, 50, 50)), [0.9])["suggested"][0]["threshold"]
        is None
    )
    assert calibration(outcomes((None, 5, 0)), [0.9]) is None
