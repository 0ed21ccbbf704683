"""Taking off what models put around a reply: their thinking, control tokens and LaTeX."""

from __future__ import annotations

import json
import re
from contextlib import suppress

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


def without_thinking(reply: str) -> str:
    """Some chat templates open the thinking themselves, so that the reply has only its end."""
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
