import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdog_graph.base.values.reading import read_answer

BIRDS = ["a heron", "an owl", "a wren", "a swift"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("[c]", "C"),
        ("The answer is **D**.", "D"),
        ("Answer: (B) an owl", "B"),
        ("C) It is tiny, unlike A.", "C"),
        ("The best option is D. Some would say A, but its legs are short.", "D"),
        ("Answer: A\nWait, the face is flat.\nFinal answer: B", "B"),
        ("The face is flat and the eyes are large.\nB", "B"),
        ("I would go for option C here", "C"),
        ("A Wren.", "C"),
        ("A swift is what it looks like", "D"),
        ("owl", "B"),
        ('```json\n{"answer": "A"}\n```', "A"),
        ("<think>B? No.</think> D", "D"),
        ("答案是 C", "C"),
        ("Ｄ", "D"),
        ("so \\boxed{\\text{A}}", "A"),
        ("Answer: BD", None),
        ("B or C", None),
        ("A, B", None),
        ("Answer: A\nFinal answer: B or C", None),
        ("Option B can be ruled out. Option C is right.", "C"),
        ("B looks tempting, but C is correct.", "C"),
        ("The answer is C. A common wrong answer is A.", "C"),
        ("A. a heron: no.\nB. an owl: yes.", None),
        ("(A) can be eliminated.", None),
        ("F", None),
        ("", None),
        ("I cannot see the bird.", None),
        ("It is not an owl.", None),
        ("A is wrong.", None),
        ("Perhaps a heron, perhaps a swift.", None),
        ("<think>It must be A", None),
        ('I had {"answer": "A"}, but its tail is forked.\n</think>\nD', "D"),
        ("The answer is A, I suppose.</think>", None),
        ("B <think>or was it C?</think>", "B"),
        ("◁think▷The answer is A.◁/think▷C", "C"),
        ("[THINK]The answer is A.[/THINK]C", "C"),
        ("<|channel|>analysis<|message|>Answer: A<|end|><|channel|>final<|message|>C", "C"),
        ("<|begin_of_box|>D<|end_of_box|>", "D"),
        ("It hoots.\nAnswer: \\( B \\)", "B"),
        ("It hoots.\nAnswer: \\[ \\mathbf{B} \\]", "B"),
    ],
)
def test_reads_the_letter_or_nothing(reply, letter):
    assert read_answer(reply, BIRDS) == letter


@pytest.mark.parametrize(
    ("reply", "choices", "letter"),
    [
        ("It is light blue.", ["blue", "light blue"], "B"),
        ("null", ["0", "null"], "B"),
        ("Sample B", ["Sample B", "Sample A"], "A"),
        ("B. A", ["C", "A", "B"], "B"),
        ("No, nothing is known.", ["yes", "no"], "B"),
        ("-5", ["5", "-5"], "B"),
        ("−2", ["2", "-2"], "B"),
        ("1.5", ["15", "1.5", "1"], "B"),
    ],
)
def test_options_that_look_like_each_other_or_like_letters(reply, choices, letter):
    assert read_answer(reply, choices) == letter


@pytest.mark.parametrize(
    "line", Path(__file__).with_name("replies.jsonl").read_bytes().splitlines()
)
def test_replies_that_similar_tools_have_misread(line):
    case = json.loads(line)
    assert read_answer(case["reply"], case["choices"]) == case["answer"]


def test_free_text_is_what_follows_the_last_marker():
    assert read_answer("I count them.\nAnswer: 12.\nThanks") == "12"
    assert read_answer("So it is $\\boxed{\\frac{3}{4}}$, as shown.") == "3/4"
    assert read_answer("<|begin_of_box|>7<|end_of_box|>") == "7"


@given(st.text(), st.lists(st.text(min_size=1), min_size=2, max_size=4))
def test_the_answer_is_always_one_of_the_letters_or_none(reply, choices):
    assert read_answer(reply, choices) in [None, *"ABCD"[: len(choices)]]
