"""What a question asks about, as an entity and an attribute that its answer can be the value of."""

import re

from bdog_graph.blueprint.parts import one_line

_LONGEST = 80  # characters
_BE = r"(?:is|are|was|were|will be)"
_THE = r"(?:(?:the|this|that|these|those|an?) )?"
_IN_THE_PICTURE = re.compile(
    r",? (?:(?:are|is) (?:there |shown |visible )?)?(?:in|on) (?:the|this) "
    r"(?:image|picture|photo|chart|graph|figure)$| (?:are|is) there$",
    re.IGNORECASE,
)
# The first that fits the whole question counts. They are English; any other is its own entity.
_FORMS = [
    (rf"how many (?P<entity>.+?)(?: (?P<rest>(?:{_BE}|do|does|did|ha[sd]|have) .+))?", "count"),
    (rf"(?:what|which) {_BE} {_THE}(?P<attribute>.+?) (?:of|on) {_THE}(?P<entity>.+)", ""),
    (rf"(?:what|which) {_BE} {_THE}(?P<entity>.+?)['\u2019]s (?P<attribute>.+)", ""),
    (rf"what (?P<attribute>\w+(?: of \w+)?) {_BE} (?!\w+(?:ed|wn)\b){_THE}(?P<entity>.+)", ""),
    (rf"how much {_BE} {_THE}(?P<entity>.+)", "amount"),
    (rf"(?:what|who|which) {_BE} {_THE}(?P<entity>.+)", "value"),
    (rf"where {_BE} (?!it\b){_THE}(?P<entity>.+)", "place"),
    (rf"when {_BE} {_THE}(?P<entity>.+)", "time"),
    (
        rf"(?:which|what) (?:of (?:the following|these) )?(?!of\b|do|better|best)(?P<entity>\w+) "
        rf"(?P<attribute>(?:{_BE} \w+|\w+ed|\w+s|had) .+)",
        "",
    ),
]
_SUBJECTS = (
    r"\bthe (\w+(?: \w+)?)['\u2019]s\b",
    r"^(?:is|does|has|can) the (\w+) \w",
    r"\b(?:of|on) the (\w+(?: \w+)?)\?",
)
_ANY_PICTURE = ("image", "picture", "photo", "scan", "page", "file", "document", "one", "a", "an")


def topic_of(question: str) -> tuple[str, str]:
    """For "What colour is the roof?", the entity is `roof` and the attribute `colour`."""
    asked = re.split(r"(?<=[.!:]) (?=[A-Z][a-z]+ .*\?)", one_line(question[-1000:]))[-1]
    text = _IN_THE_PICTURE.sub("", asked.rstrip("?. "))
    for form, attribute in _FORMS:
        if match := re.fullmatch(form, text, re.IGNORECASE):
            parts = match.groupdict()
            entity = " ".join(
                filter(None, (parts["entity"], parts.get("rest") and f"that {parts['rest']}"))
            )
            return _clipped(entity), _clipped(parts.get("attribute") or attribute)
    return _clipped(asked) or "question", "answer"


def subjects_of(question: str, form: str) -> list[str]:
    """What a field takes for granted, such as the boiler in "What is the boiler's serial number?".

    "This receipt" in any of the form's questions is taken for granted by them all.
    """
    shared = re.search(r"\bthis (\w+)", form, re.IGNORECASE)
    own = next(filter(None, (re.search(each, question, re.IGNORECASE) for each in _SUBJECTS)), None)
    named = (match[1].lower() for match in (shared, own) if match)
    return [each for each in dict.fromkeys(named) if each not in _ANY_PICTURE]


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3].rstrip()}..."
