"""An object detector that objects to a count or a presence.

It needs the `local` extra, and `pip install timm`.
Add `examples/detector.py:detect` to `tools`, and `examples/detector.py:verify` to `verifiers`.

The slow work is the tool `detect`, which runs once for each picture. The verifier only reads what
that found. DETR knows the 80 kinds of thing in COCO, and says nothing of any other.
"""

import re
from functools import cache

MODEL = "facebook/detr-resnet-50"
SURE, POSSIBLE = 0.95, 0.5  # scores. Any count between those that the two give is let pass
MOST_COUNTED = 8  # in a crowd, it misses too many
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
WHERE = r"(?: are there| are visible| can you see)?(?: (?:are )?in th\w+ (?:image|picture|photo))?"


@cache
def _detector():
    from transformers import pipeline

    return pipeline("object-detection", MODEL)


@cache
def _kinds():
    from transformers import AutoConfig

    return set(AutoConfig.from_pretrained(MODEL).id2label.values())


def detect(image):
    _kinds()  # so that the verifier never waits for it
    width, height = image.size
    for each in _detector()(image, threshold=POSSIBLE):
        left, top, right, bottom = each["box"].values()
        box = [left / width, top / height, right / width, bottom / height]
        name = each["label"] if each["score"] >= SURE else f"perhaps {each['label']}"
        if right > max(left, 0) and bottom > max(top, 0):
            yield name, [min(max(side, 0), 1) for side in box]


def verify(statement):
    if not statement.is_an_answer or "detect" not in statement.findings:
        return None
    asked = statement.question.lower().strip("?. ")
    said = (statement.value or "").lower().strip(". ")
    counting = re.fullmatch(rf"how many (.+?){WHERE}", asked)
    presence = re.fullmatch(rf"(?:is|are) there (?:an?|any) (.+?){WHERE}", asked)
    if not (kind := _kind_named((counting or presence or ["", ""])[1])):
        return None

    found = [each.text for each in statement.findings["detect"]]
    least = found.count(kind)
    most = least + found.count(f"perhaps {kind}")
    if presence and said == "no" and least:
        return f"The detector is sure that it sees a {kind}."
    if presence and said == "yes" and not most:
        return f"The detector sees no {kind}."
    count = int(said) if said.isdecimal() else NUMBERS.index(said) if said in NUMBERS else None
    if counting and count is not None and most <= MOST_COUNTED and not least <= count <= most:
        return f"The detector counts {least if least == most else f'{least} to {most}'}."
    return None


def _kind_named(words):
    singular = [words, words.removesuffix("s"), words.removesuffix("es")]
    singular += ["person"] if words == "people" else []
    return next((each for each in singular if each in _kinds()), None)
