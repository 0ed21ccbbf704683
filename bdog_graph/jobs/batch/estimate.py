"""The calls, tokens and cost that some debates can be expected to take. No page is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bdog_graph.base.question import Question
from bdog_graph.base.result import Usage
from bdog_graph.base.settings import READ, Settings, has_graph, has_witnesses, most_pages
from bdog_graph.base.tables import tables_of
from bdog_graph.documents.loading import require_few_enough
from bdog_graph.documents.page_sizes import page_sizes
from bdog_graph.errors import BdogError
from bdog_graph.extraction.long_documents import parts_of
from bdog_graph.models.budget import price_of
from bdog_graph.models.profiles import Profile, profile_of_name
from bdog_graph.storage.task import Task

# Tokens, as the benchmark of the witnesses and the built-in prompts have them.
_TEXT_OF_A_PAGE, _MOST_PAGE_TEXT = 600, 6000
_PROMPT_OF_A_ROLE, _PROMPT_OF_A_BASELINE = 1300, 150
_FACT, _ANSWER, _REASONING = 70, 12, 150
_ROWS_OF_A_PAGE = 10
_BASELINES_CALLS = {"direct": 1, "cot": 1, "ddcot": 3, "self-correct": 3}


@dataclass
class Estimate:
    rows: int = 0  # of the batch. A copy, or a row that has its answer, needs no debate
    debates: int = 0
    pages: int = 0
    least: Usage = field(default_factory=Usage)
    most: Usage = field(default_factory=Usage)
    refusals: list[str] = field(default_factory=list)


def estimate(tasks: Iterable[Task], settings: Settings) -> Estimate:
    expected, spec = Estimate(), settings.model or ""
    profile = profile_of_name(spec)
    for task in tasks:
        try:
            sizes = [size for source in task.sources for size in page_sizes(source)]
            require_few_enough(len(task.sources), len(sizes), most_pages(settings))
        except BdogError as error:
            expected.refusals.append(f"{'; '.join(task.origin.files)}: {error.message}")
            continue
        expected.debates += 1
        expected.pages += len(sizes)
        pictures = [profile.tokens_of_a_picture(size, settings.image_edge) for size in sizes]
        for usage, rounds in ((expected.least, 0), (expected.most, settings.rounds)):
            for read, written in _calls(task.question, pictures, settings, profile, rounds):
                usage.calls += 1
                usage.input_tokens += read
                usage.output_tokens += written
    for usage in (expected.least, expected.most) if expected.debates else ():
        # A price may rise with one call's length, so it is taken for the average call.
        each = price_of(spec, usage.input_tokens // usage.calls, usage.output_tokens // usage.calls)
        usage.cost = None if each is None else each * usage.calls
    return expected


def _calls(
    question: Question, pictures: list[int], settings: Settings, profile: Profile, rounds: int
) -> list[tuple[int, int]]:
    """Each call's input and output tokens. With no `rounds`, the fewest calls of the method."""
    fields, has_text = len(question.fields), READ in settings.tools
    cells = _ROWS_OF_A_PAGE * sum(map(len, tables_of(question.fields).values()))
    asked = len(question.text + question.context) // 4
    is_debated = rounds or settings.method == "bdog"

    def read(pages: list[int], *, with_text: bool = has_text) -> int:
        own = _PROMPT_OF_A_ROLE if has_graph(settings.method) else _PROMPT_OF_A_BASELINE
        return (
            sum(pages)
            + asked
            + own
            + with_text * min(_TEXT_OF_A_PAGE * len(pages), _MOST_PAGE_TEXT)
        )

    def answers(pages: list[int]) -> int:
        return _ANSWER * (fields + cells * len(pages))

    if not has_graph(settings.method):
        others = {"vote": settings.samples, "mad": (2 * settings.debaters + 1) * max(rounds, 1)}
        count = (_BASELINES_CALLS | others).get(settings.method, 1)
        return [
            (read(pictures), answers(pictures) + _REASONING * (settings.method != "direct"))
        ] * count
    if profile.runs_here:  # one short question for each field, about one page
        return [(max(pictures, default=0) + _TEXT_OF_A_PAGE, _ANSWER)] * fields * (2 + rounds)
    parts = parts_of(question, pictures) if pictures else [[]]
    calls = [(read(each), answers(each) + _FACT * fields) for each in parts]
    in_question = parts[0] if rounds else parts[0][:1]
    if has_witnesses(settings):
        again = parts if rounds or cells or not parts[1:] else [in_question]
        calls += [(read(each, with_text=False), answers(each)) for each in again]
    seats = 1 if settings.method == "graph-only" else (2 * settings.debaters + 1) * max(rounds, 1)
    turn = (read(in_question) + _FACT * fields, _ANSWER * fields + _REASONING)
    return calls + [turn] * seats * bool(is_debated or settings.method == "graph-only")
