"""Whether two readings are the same answer."""

import json

import pytest

from bdog_graph import ask
from bdog_graph.base.field import Field
from bdog_graph.base.question import Question
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.jobs.scoring.metrics import credit_for_text
from tests.fakes.believer import believing

OTHER_SYMBOLS = [
    *(("x > 3", "x < 3"), ("x ≤ 3", "x ≥ 3"), ("x < 3", "x ≤ 3"), ("x+1", "x-1"), ("2-x", "2x")),
    *(("√2", "2"), ("5!", "5"), ("5²", "52"), ("x²", "x³"), ("2π", "2"), ("a/b", "a-b")),
    *(("[0, 1)", "(0, 1]"), ("2(x+1)", "2x+1"), ("A ∪ B", "A ∩ B"), ("a + b", "+ b")),
    *(("f'(x)", "f(x)"), ("|x|", "x"), ("A → B", "A ← B"), ("A*", "A"), ("3:4", "3/4")),
    *(("2 A", "2 mA"), ("5 km", "5 m"), ("45°C", "45°F"), ("$5", "€5"), ("5%", "$5")),
    *(
        ("$(1,200)", "$1,200"),
        ("5.00-", "5.00"),
        ("2 2/3", "2"),
        ("2½", "10.5"),
        ("(1, 2)", "(2, 1)"),
    ),
    *(("the root is x + 1", "the root is x - 1"), ("11:30 PM", "11:30"), ("y = 2x", "y = 2x + 1")),
]
OTHER_SYMBOLS += [("-½", "½"), ("π/2", "π-2"), ("10 - 3", "10 / 3"), ("e^(2x)", "e^2x")]
OTHER_CASE = [
    ("5 m", "5 M"),
    *(("CO", "Co"), ("HF", "Hf"), ("5 mW", "5 MW"), ("8 Mb", "8 MB"), ("R - r", "r - R")),
    *(("Tt", "TT"), ("it is CO", "it is Co"), ("mW", "MW"), ("5 nm", "5 Nm"), ("5 mg", "5 Mg")),
    *(("100 Mbps", "100 MBps"), ("5 mSv", "5 MSv"), ("5 mAh", "5 MAh"), ("200 cal", "200 Cal")),
]
OTHER_CASE += [("5m Wide", "5M Wide"), ("3t Load", "3T Load"), ("10 kBps", "10 kbps")]
OTHERWISE_DIFFERENT = [
    *(("F# major", "F major"), ("mass/volume", "mass*volume"), ("5 cm", "5 in"), ("5 N·m", "5 nm")),
    *(
        ("on the table", "in the table"),
        ("5 cents", "$5"),
        ("12 oz", "12 fl oz"),
        ("500 BC", "500"),
    ),
    *(("AB-", "AB"), ("007", "7"), ("2x", "2"), ("less than 3", "3"), ("2 A", "2 volts")),
    *(("514", "513"), ("A", "B. the tall one"), ("A", "A wedge"), ("A", "option A or B")),
]
WRITTEN_OTHERWISE = [
    *(("ACME LTD", "Acme Ltd"), ("ACME CO", "Acme Co."), ("NO", "No"), ("Yes!", "yes")),
    *(("500 ML", "500 ml"), ("5 KG", "5kg"), ("2 A", "2000 mA"), ("-5.00", "5.00-")),
    *(("x ≥ 3", "x>=3"), (r"x \geq 3", "x≥3"), ("x^2", "x²"), ("2*x", "2x"), ("sqrt(2)", "√2")),
    *((r"\sqrt{2}", "√2"), (r"45^\circ", "45"), (r"2\frac{1}{2}", "2.5"), ("2½", "5/2")),
    *(("-1 1/2", "-1.5"), ("23:30", "11:30 PM"), ("{1, 2}", "{2,1}"), ("(0,1]", "(0, 1]")),
    *(("PO-700", "PO 700"), ("Smith & Sons", "Smith and Sons"), ("the Cat.", "cat"), ("$5", "5")),
    *(("x-ray", "X ray"), ("[2014, 2016]", "2014, 2016"), ("H₂O", "H2O")),
    *(("Smith & Co", "SMITH & CO"), ("12B High St", "12b High St"), ("50%", "50 percent")),
    *(("5 MM", "5 mm"), ("5 MG", "5 mg"), ("b", "B")),
]
IN_OTHER_WORDS = [
    *(("There are three bananas", "3"), ("x = 5", "5"), ("2 A", "2"), ("about 50%", "50")),
    *(("A", "Option A, the tall one"), ("A", "The tall one (A)"), ("B", "B: the cube")),
]


def agree(first, second, text="How many bananas are there?", **asked):
    question = Question.checked(text=text, **asked)
    return question.agree("", *map(question.answer_of, (first, second)))


@pytest.mark.parametrize(("first", "second"), OTHER_SYMBOLS + OTHER_CASE + OTHERWISE_DIFFERENT)
def test_answers_that_differ(first, second):
    assert not agree(first, second)
    assert not agree(second, first)


@pytest.mark.parametrize(("first", "second"), WRITTEN_OTHERWISE + IN_OTHER_WORDS)
def test_answers_that_are_the_same(first, second):
    assert agree(first, second)
    assert agree(second, first)
    assert same_answer(first, second) == ((first, second) in WRITTEN_OTHERWISE)


@pytest.mark.parametrize("metric", ["exact", "relaxed", "vqa", "printed"])
def test_a_score_keeps_every_symbol_and_ignores_case(metric):
    pairs = [pair for pair in OTHER_SYMBOLS if not set("$€") & set("".join(pair))]
    assert [pair for pair in pairs if credit_for_text(pair[0], [pair[1]], metric)] == []
    assert all(credit_for_text(first, [second], metric) for first, second in OTHER_CASE)


@pytest.mark.parametrize(
    ("question", "is_allowed"),
    [
        ("How many dots are there? An answer within 3% is right.", True),
        ("How many dots are there, to within 3 percent?", True),
        ("Count the dots (±3%).", True),
        ("How many dots? You may be off by 2.", True),
        ("How many dots? A 3% error is allowed.", True),
        ("Estimate the dots within 1% of the true number.", True),
        ("How many dots? Answer within 0.1%.", False),
        ("Which value is within 3% of the peak?", False),
        ("Answer with the value that is within 3% of the peak.", False),
        ("The resistor has a tolerance of 5%. What is its value?", False),
    ],
)
def test_estimates_agree_within_what_the_question_allows(question, is_allowed):
    assert agree("514", "513", question) == is_allowed
    assert not agree("514", "480", question)
    assert not agree("514 mm", "513 cm", question)


NEAR_ENOUGH = [
    *(("About 14.4%", "14%"), ("approx. 14.4%", "14%"), ("~14.4%", "≈ 14%"), ("roughly 15", "14")),
    *(("approximately 14.4 percent", "14%"), ("around 14.4 kg", "14"), ("14.4 m", "14")),
    *(("about 14.4 million", "14 million"), ("about $14.4", "14 dollars"), ("14.4 red dots", "14")),
]
NOT_NEAR_ENOUGH = [
    *(("about 15.1%", "14%"), ("about -14%", "14%"), ("over 14.4%", "14%")),
    *(("not about 14.4", "14"), ("about 14 or 15", "14"), ("about 14-15", "14")),
    *(("about 14.4 kg", "14 g"), ("about $14.4", "€14"), ("14.4%", "$14"), ("14.4°", "14%")),
    *(("14.4 kg", "14%"), ("about 14.4 million", "14"), ("about 14.4k", "14")),
    *(("14.4 cents", "$14"), ("14.4 or more", "14"), ("14.4 at most", "14"), ("14.4 dozen", "14")),
]


@pytest.mark.parametrize(("first", "second"), NEAR_ENOUGH + NOT_NEAR_ENOUGH)
def test_an_estimate_may_be_hedged_but_must_measure_the_same(first, second):
    question, is_near = "How much? An answer within 1 is right.", (first, second) in NEAR_ENOUGH
    assert (agree(first, second, question), agree(second, first, question)) == (is_near, is_near)


@pytest.mark.parametrize(
    ("question", "first", "second", "is_the_same"),
    [
        ("What share is red?", "About 14%", "14%", True),
        ("What share is red?", "About 14.4%", "14%", False),
        ("How many, in millions? Answer within 1.", "about 14.4 million", "14", True),
        ("What is its area? Answer within 1.", "about 14.4 square km", "14", True),
        ("What is its area?", "12 square units", "12", True),
        ("What is its area?", "12 sq cm", "12", True),
        ("What is its area?", "12 square units", "13", False),
        ("What is its area?", "12 cubic units", "12", False),
        ("What is its area?", "12 squared", "12", False),
        ("What is its area?", "12 square feet", "12 square metres", False),
        ("What is its volume?", "12 cubic units", "12", True),
        ("What is its volume?", "12 square units", "12", False),
        ("How long is it?", "12 square units", "12", False),
        ("How long is it?", "12 cubic cm", "12 cm", False),
    ],
)
def test_the_question_tells_which_words_change_nothing(question, first, second, is_the_same):
    assert agree(first, second, question) == agree(second, first, question) == is_the_same


def test_an_option_may_be_given_in_words():
    asked = {"text": "What is on the table?", "choices": ["a red cup", "a blue cup"]}
    assert agree("A", "a small red cup", **asked)
    assert not agree("B", "a small red cup", **asked)
    assert not agree("A", "a cup", **asked)


@pytest.mark.parametrize(
    ("first", "second", "is_sure"),
    [
        ("x > 3", "x < 3", False),
        ("CO", "Co", False),
        ("x >= 3", "x ≥ 3", True),
        ("514", "513", True),
    ],
)
def test_a_second_reading_is_a_witness_only_to_the_same_answer(provider, first, second, is_sure):
    provider.default = believing(first, reader={"answer": second})
    result = ask("What is it? Within 3% is fine.", method="adaptive")
    assert (result.answer, result.confidence >= 0.8) == (first, is_sure)


def test_a_debater_who_describes_the_option_does_not_dissent(provider):
    provider.default = believing("A", opponent={"answer": "Option A, the one with two holes"})
    assert ask("Which of the figures A, B and C fits?").answers[""].doubt is None


@pytest.mark.parametrize(
    ("gold", "prediction", "choices", "credit"),
    [
        *(("2.25", "2 1/4", [], 1), ("3/2", "1 1/2", [], 1), ("2", "2 2/3", [], 0)),
        *(("2.5", r"2\frac{1}{2}", [], 1), ("10.5", r"2\frac{1}{2}", [], 0), ("5", "5!", [], 0)),
        *(("45", r"45^\circ", [], 1), ("x ≥ 3", "x≥3", [], 1), ("(0, 1]", "[0, 1)", [], 0)),
        ("{1, 2}", r"\boxed{\{2, 1\}}", [], 1),
        *(("AC", "A, C", list("2459"), 1), ("AB", "A", list("2459"), 0)),
        *(("A,C", "The answer is C and A.", list("2459"), 1), ("AC", "ACD", list("2459"), 0)),
    ],
)
def test_predictions_are_scored_by_their_meaning(bdog, tmp_path, gold, prediction, choices, credit):
    row = {"question": "Which?", "answer": gold, "prediction": prediction, "choices": choices}
    (tmp_path / "set.jsonl").write_text(json.dumps(row))
    assert json.loads(bdog("score", tmp_path / "set.jsonl", "--json").out)["accuracy"] == credit


def test_a_grade_with_a_minus_is_not_the_plain_grade():
    assert Field(question="Which grade?", choices=["A", "B", "C"]).typed("B-").doubt
