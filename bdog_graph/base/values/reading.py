"""Reading the answer out of a model's reply. An unclear reply has no answer: nothing is guessed."""

import json
import re
import string
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from bdog_graph.base.values.locales import normalised

_BOXED = re.compile(r"\\boxed\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
_MARKUP = re.compile(r"```\w*|\*\*|__|`|\\text\w*")
_MARKER = re.compile(
    r"\\boxed\s*\{|<answer>|答案\s*[是为:]?:?|"
    r"(?<!wrong )(?<!incorrect )\b(?:answer|(?:right|correct|best|final) (?:choice|option))\b[\"']?"
    r"\s*(?:[:=]|(?:to (?:the|this) question )?(?:is|would be|should be|must be)\b:?)",
    re.IGNORECASE,
)
_WRAPPING = " \t\n\"'()[]{}*$.:!,;。"
_LEADING_LETTER = re.compile(
    r"[\s\"'(\[{*$]*(?:(?i:option|choice|letter) )?[(\[]?(?P<letter>[A-Za-z])"
    r"(?![A-Za-z0-9'\u2019-])(?P<after>.*)",
    re.DOTALL,
)
_ANOTHER_LETTER = re.compile(r"[)\]]?\s*(?:,|/|&|,? ?or\b|,? ?and\b)\s*\(?[A-Z]\b(?! [a-z])")
_STARTS_A_SENTENCE = re.compile(r" +(?!is\b|because\b|since\b|as\b)\w")
_NAMED_LETTER = re.compile(r"\b(?i:option|choice) \(?([A-Z])\b|\(([A-Z])\)")
_ENDORSED = re.compile(r"\b([A-Z])\)? is (?:the )?(?:correct|right|best|answer)\b(?! (?:of|next))")
_LISTED = re.compile(r"^\(?([A-Z])[.)] ", re.MULTILINE)
_DENIAL = re.compile(
    r"\b(?:not|cannot|isn.t|can.t|neither|incorrect|wrong|ruled out|eliminated)\b", re.IGNORECASE
)
_ARTICLE = re.compile(r"^(?:a|an|the) ")
_NAMES = "(?:seed:)?think|thinking|thought|reasoning"
_THINKING_BEGINS = re.compile(
    rf"<(?:{_NAMES})>|\u25c1think\u25b7|\[THINK\]|<\|begin_of_thought\|>|<\|START_THINKING\|>|"
    r"<\|channel\|>analysis|<\|channel>thought"
)
_THINKING_ENDS = re.compile(
    rf"</(?:{_NAMES})>|\u25c1/think\u25b7|\[/THINK\]|<\|end_of_thought\|>|<\|END_THINKING\|>|"
    r"<\|channel\|>final|<channel\|>"
)
_CONTROL_TOKEN = re.compile(
    r"<[|\uff5c][\w\u2581]{1,40}[|\uff5c]>|<end_of_(?:turn|utterance)>|</s>\s*$"
)
_SYMBOLS = {
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "approx": "≈",
    "pm": "±",
    "times": "\u00d7",
    "cdot": "·",
    "div": "÷",
    "pi": "π",
    "infty": "∞",
    "cup": "\u222a",
    "cap": "∩",
    "circ": "°",
    "degree": "°",
    "left": "",
    "right": "",
}
# A letter before the backslash, or a second backslash after the name, makes it a Windows path.
_SYMBOL = re.compile(rf"(?<![A-Za-z:]{{2}})\\({'|'.join(_SYMBOLS)})(?![A-Za-z\\])")
_LATEX = re.compile(
    rf"\\[()\[\]%{{]|\\(?:boxed|text\w*|math[a-z]+|[dt]?frac|sqrt)\s*\{{|{_SYMBOL.pattern}"
)
_GROUP = r"\s*\{((?:\\[{}]|[^{}])*+)\}"
_DEEPEST = 5


def read_answer(reply: str, choices: Sequence[str] = ()) -> str | None:
    """The letter of the choice that `reply` gives, or its answer in words if there are none."""
    text = _BOXED.sub(lambda boxed: f"<answer>{boxed[0]}\n", without_thinking(reply))
    text = _MARKUP.sub("", without_latex(text)).strip()
    if not choices:
        stated = _statements(text)
        answer = stated[0].strip().split("\n")[0] if stated else text
        answer = answer.removesuffix("</answer>").strip()
        is_a_set = re.fullmatch(r"\{.*,.*\}\.?", answer)
        wrapping = " \t\"'$" if is_a_set else " \t\"'{}$"
        return answer.strip(wrapping).removesuffix(".") or None
    text = unicodedata.normalize("NFKC", text)
    for statement in _statements(text):
        first_line = statement.strip().split("\n")[0]
        if letter := _choice_in(first_line, choices):
            return letter
        if _LEADING_LETTER.match(first_line) and len(first_line) < len("(A) or (B)."):
            return None  # its last statement names no single choice, and overrides earlier ones
    return _choice_in(text, choices)


def named_choice(given: str, choices: Sequence[str]) -> str | None:
    """The letter that a person means by a letter or by an option's whole text."""
    letters = list(string.ascii_uppercase[: len(choices)])
    if (bare := given.strip(_WRAPPING).upper()) in letters:
        return bare
    labelled = [f"{letter}. {choice}" for letter, choice in zip(letters, choices, strict=True)]
    found = choices_reading(given, choices) or choices_reading(given, labelled)
    return letters[found[0]] if len(found) == 1 else None


def letters_named(text: str, letters: Sequence[str]) -> str | None:
    """The letters in order, as "A, C", if the text is only a list of them, such as "C and A"."""
    named = re.sub(r"(?i)\b(?:and|options?)\b|[\W_]", "", text).upper()
    is_a_list = named and set(named) <= set(letters) and len(set(named)) == len(named)
    return ", ".join(sorted(named)) if is_a_list else None


def plain_words(text: str) -> str:
    """Text without what does not change an answer: case, punctuation and spacing."""
    folded = normalised(text).casefold()
    folded = re.sub(r"(?<![\w.])\.(?=\d)", "0.", re.sub(r"[$€£]", "", folded))
    # Signs, decimal points and the symbols of mathematics change what is meant.
    number, of_a_grade = r"(?<![\w-])-?\d+(?:[.,/]\d+)*(?![^\W\d])", r"(?<=[a-z])(?<![a-z]{4})-$"
    return " ".join(re.findall(rf"{number}|(?<![\w-])-\w+|\w+|[<>=+%√^≤≥±]|{of_a_grade}", folded))


def _without_article(text: str) -> str:
    return _ARTICLE.sub("", plain_words(text))


def _statements(text: str) -> list[str]:
    """What follows each phrase such as "the answer is", the last one first."""
    ends = [marker.end() for marker in _MARKER.finditer(text)]
    return [text[end : end + 2000] for end in reversed(ends[-10:])]


def _choice_in(text: str, choices: Sequence[str]) -> str | None:
    letters = string.ascii_uppercase[: len(choices)]
    bare = text.strip(_WRAPPING)
    if len(bare) == 1 and bare.upper() in letters:
        return bare.upper()
    if exact := choices_reading(text, choices):
        return letters[exact[0]] if len(exact) == 1 else None
    if len(endorsed := set(_ENDORSED.findall(text)) & set(letters)) == 1:
        return str(endorsed.pop())
    if len(set(_LISTED.findall(text)) & set(letters)) > 1:
        return None  # it goes through the options, and does not say where it ends up
    leading = _LEADING_LETTER.match(text)
    if leading and _is_label(leading["letter"], leading["after"]):
        if _ANOTHER_LETTER.match(leading["after"]):
            return None
        if leading["letter"].upper() in letters:
            return leading["letter"].upper()
    sentences = [part for part in re.split(r"(?<=[.!?])\s+|\n", text) if part.strip()]
    if sentences and len(last := sentences[-1].strip(_WRAPPING)) == 1 and last in letters:
        return last
    named = {first or second for first, second in _NAMED_LETTER.findall(text)} & set(letters)
    if len(named) == 1 and not _DENIAL.search(text):
        return str(named.pop())
    mentioned = _mentioned_choices(text, choices)
    return letters[mentioned[0]] if len(mentioned) == 1 else None


def _is_label(letter: str, after: str) -> bool:
    """Whether a leading letter names a choice, unlike those of "A wedge" and "I see"."""
    if letter.islower():
        return after.startswith((")", ". "))
    if after.startswith(".") and after[1:2].isalpha() and after[2:3] == ".":
        return False  # an abbreviation
    if re.match(r"[)\]]? (is|can be|must be) (not|incorrect|wrong|ruled out|eliminated)\b", after):
        return False
    return letter not in "AI" or not _STARTS_A_SENTENCE.match(after)


def choices_reading(text: str, choices: Sequence[str]) -> list[int]:
    """The indexes of the choices that equal `text`, by the strictest comparison that finds any."""
    for simplify in (str.strip, plain_words, _without_article):
        wanted = simplify(text)
        if wanted and (
            found := [i for i, choice in enumerate(choices) if simplify(choice) == wanted]
        ):
            return found
    return []


def _mentioned_choices(text: str, choices: Sequence[str]) -> list[int]:
    """The choices that a reply quotes without denial. "Dark red" is not also "red"."""
    rest = f" {plain_words(text)} "
    found = []
    for index in sorted(range(len(choices)), key=lambda index: -len(choices[index])):
        words = _without_article(choices[index])
        if words not in ("", "a", "i") and f" {words} " in rest:
            found.append(index)
            rest = rest.replace(f" {words} ", " | ")
    opens_the_reply = rest.startswith(" | ")
    return found if opens_the_reply or not _DENIAL.search(rest) else []


def without_thinking(reply: str) -> str:
    """The reply without its reasoning block, whose opening tag may be in the chat template."""
    if is_json_object(reply):  # where a marker can only be text that was read off the picture
        return _CONTROL_TOKEN.sub("", reply).strip()
    *earlier, said = _THINKING_ENDS.split(reply)
    # What comes before a closed block of thinking is the reply, if nothing comes after it.
    if earlier and not _CONTROL_TOKEN.sub("", said).strip() and _THINKING_BEGINS.search(earlier[0]):
        said = earlier[0]
    return _CONTROL_TOKEN.sub("", _THINKING_BEGINS.split(said)[0]).strip()


def without_latex(text: str) -> str:
    """Text with no LaTeX in it is left alone, so that a price keeps its dollar sign."""
    if not _LATEX.search(text):
        return text
    text = re.sub(r"\\[()\[\]]|(?<!\\)\$|\\(?=[%$])", "", re.sub(r"\\[,;! ]", " ", text))
    text = re.sub(r"\^\{?°\}?", "°", _SYMBOL.sub(lambda name: _SYMBOLS[name[1]], text))
    text = re.sub(r"(?<=\d)(?=\\[dt]?frac\{\d+\}\{\d+\})", " ", text)  # as in two and a half
    for _ in range(_DEEPEST):
        text = re.sub(rf"\\sqrt{_GROUP}", lambda root: f"√{_grouped(root[1])}", text)
        text = re.sub(rf"\\(?:boxed|text\w*|math[a-z]+){_GROUP}", r"\1", text)
        text = re.sub(rf"\\[dt]?frac{_GROUP}{_GROUP}", _as_quotient, text)
    return re.sub(r"\\([{}])", r"\1", text).strip()


def _as_quotient(fraction: re.Match[str]) -> str:
    return "/".join(map(_grouped, fraction.groups()))


def _grouped(part: str) -> str:
    return part.strip() if re.fullmatch(r"\s*√?[\w.]+\s*", part) else f"({part.strip()})"


def is_json_object(reply: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(reply), dict)
    return False
