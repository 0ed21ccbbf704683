"""The verifier that sets a graph against itself: its boxes, its counts and its comparisons.

It never confirms anything, since a model drew the boxes. It objects only to what is plainly
refuted, and says nothing if a box is missing or the words are not the usual English ones.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from bdog_graph.base.answers import FORMULA, Answers
from bdog_graph.base.field import number_that_is
from bdog_graph.base.result import Objection
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.formulas import formula_in
from bdog_graph.blueprint.parts import Draft, Item, canonical
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.debate.verdict import terms_in
from bdog_graph.verification.comparisons import names_one_of, winner_of
from bdog_graph.verification.formula_check import comparisons_in, kind_of
from bdog_graph.verification.state import VerificationState

BOXES = "boxes"  # the author of its objections
_SAME_THING = 0.8  # the overlap, as intersection over union, of two boxes round one thing
_SAME_SMALL_THING, _UNSTEADY = 0.3, 0.004  # the same, if no side is off by more than this share
_ALLOWED_OVERLAP = 0.25  # of the smaller box's extent. Boxes that overlap by less count as apart
_POSITION = re.compile(
    r"(?:is |are |lies |sits |stands )?(?:directly |just |far )?(?:(?:to|on|at) the )?"
    r"(?P<where>left|right|above|over|on top|below|under(?:neath)?|beneath|inside|within|contains)"
    r"(?: side)?(?: of)?(?: the)?(?: (?P<other>.+))?"
)
_UPPER, _LOWER = ("above", "over", "on top"), ("below", "under", "underneath", "beneath")
# Left and right may then be somebody else's, and not the viewer's.
_ANOTHER_VIEW = re.compile(
    r"(?i)perspective|point of view|viewpoint|facing|mirror|"
    r"\b(?:his|her|its|their|your|\w+'s) (?:own )?(?:left|right)"
)
_ENDING = re.compile(r"(?<=..)(?:ies?|ys?|[fv]+e?s?|s*e?s?)$")  # of cherry, knife, bus or buses
_IRREGULAR = {
    "people": "person",
    "men": "man",
    "women": "woman",
    "children": "child",
    "mice": "mouse",
    "geese": "goose",
    "feet": "foot",
    "teeth": "tooth",
}
_COUNTING = frozenset(["count", "number", "many", "total", "quantity"])
_FILLER_WORDS = frozenset(
    ["reasoning", "answer", "image", "picture", "photo", "scene", "visible", "shown", "see", "can"]
) | {"you", "all", "altogether", "appear"}


class GraphChecks(Verifier[VerificationState]):
    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        """Every fact is checked afresh, since a box that it depends on may have moved."""
        if not state.settings.tools:
            return
        for item in graph.items():
            if any(note.is_finding and note.author == BOXES for note in item.evidence):
                graph.unmark(item.key)
            faults = _misplaced(state, item, graph), _counted_twice(item, graph)
            if fault := next(filter(None, faults), None) or _miscounted(state, item, graph):
                graph.contradict(item.key, BOXES, fault, state.round)

    def testify(
        self, state: VerificationState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        """An answer need not be any fact's value, so it is set against the graph too."""
        graph = state.negative or state.affirmative or state.blueprint
        if not (state.settings.tools and graph):
            return
        draft = Draft(graph)
        for path, answer in answers.items():
            if answer.text is None or any(each.check == "contradicted" for each in answer.grounds):
                continue
            asked = state.question.fields[path].question
            if fault := _against_the_boxes(state, asked, answer.text, draft):
                heard[path].objections.append(Objection(by=BOXES, reason=f"In the graph, {fault}."))
            if fault := _names_the_loser(state, asked, answer.text, draft):
                heard[path].objections.append(Objection(by=FORMULA, reason=fault))


def _box_of(item: Item | None) -> Region | None:
    """A thing that is only said to be on some page has the whole page as its region."""
    return item.region if item and item.region and not item.region.is_whole else None


def _misplaced(state: VerificationState, item: Item, graph: Draft) -> str | None:
    """Of a relation such as "left of", or an attribute whose value is "left of the plate"."""
    said = _POSITION.fullmatch(item.key[1] if len(item.key) == 3 else canonical(item.value))
    if not said or (len(item.key) == 3) == bool(said["other"]):
        return None
    first, second = graph[item.key[:1]], graph.get((said["other"] or item.key[-1],))
    where, ours, theirs = said["where"], _box_of(first), _box_of(second)
    if not (second and ours and theirs and ours.image == theirs.image):
        return None
    if where in ("left", "right") and _ANOTHER_VIEW.search(
        f"{state.question.text} {state.question.context}"
    ):
        return None
    if where in ("inside", "within", "contains"):
        found = None if ours.touches(theirs) else "apart from"
    elif where in ("left", "right"):
        pair = (theirs, ours) if where == "left" else (ours, theirs)
        found = (
            f"to the {'right' if where == 'left' else 'left'} of" if _is_before(*pair, 0) else None
        )
    else:
        pair = (theirs, ours) if where in _UPPER else (ours, theirs)
        found = ("above" if where in _LOWER else "below") if _is_before(*pair, 1) else None
    return found and f"the box of {first.parts[0]} is {found} that of {second.parts[0]}"


def _is_before(first: Region, second: Region, axis: int) -> bool:
    """Whether it lies wholly to the left of the other (axis 0), or wholly above it (axis 1)."""
    smaller = min(each.box[axis + 2] - each.box[axis] for each in (first, second))
    return first.box[axis + 2] - second.box[axis] < _ALLOWED_OVERLAP * smaller


def _counted_twice(item: Item, graph: Draft) -> str | None:
    things = [each for each in terms_in(item, graph).values() if len(each.key) == 1]
    is_a_count = things and "count" in formula_in(str(item.formula)).functions
    return _sharing_a_box(things) if is_a_count else None


def _sharing_a_box(things: Sequence[Item]) -> str | None:
    for first, second in combinations(things, 2):
        ours, theirs = _box_of(first), _box_of(second)
        if ours and theirs and _are_one_box(ours, theirs):
            names = f"{first.parts[0]} and {second.parts[0]}"
            return f"one box is given to both {names}, so one thing is counted twice"
    return None


def _are_one_box(first: Region, second: Region) -> bool:
    """Round a very small thing, the least unsteadiness leaves two boxes with little overlap."""
    gap = max(abs(ours - theirs) for ours, theirs in zip(first.box, second.box, strict=True))
    return first.overlap(second) >= (_SAME_THING if gap > _UNSTEADY else _SAME_SMALL_THING)


def _miscounted(state: VerificationState, item: Item, graph: Draft) -> str | None:
    if len(item.key) != 2 or item.formula or item.basis == "read":
        return None
    return _against_the_boxes(state, " ".join(item.key), item.value, graph)


def _against_the_boxes(state: VerificationState, asked: str, said: str, graph: Draft) -> str | None:
    """If `asked` is for the number of all things of one kind, and each of those has its box."""
    words = gist_of(asked)
    is_a_count = words & _COUNTING or "how many" in asked.lower()
    number = number_that_is(said, None) if is_a_count else None
    if number is None:
        return None
    for kind, things in _boxed_by_kind(graph):
        if _stems(gist_of(kind)) != _stems(words - _COUNTING - _FILLER_WORDS):
            continue
        # A graph that is full has no place for the rest of them.
        is_full = graph.entity_count() >= state.settings.max_entities
        if number.plain_size < len(things) or (number.plain_size > len(things) and not is_full):
            return f"there are {len(things)} boxes for {kind}, and not {number.plain_size}"
        return _sharing_a_box(things)
    return None


def _boxed_by_kind(graph: Draft) -> Iterator[tuple[str, list[Item]]]:
    """Numbered entities such as "bowl 1" and "bowl 2", unless they are groups with own counts."""
    kinds = defaultdict(list)
    for item in (each for each in graph.items() if len(each.key) == 1):
        kinds[kind_of(item)].append(item)
    groups = {e.key[0] for e in graph.items() if len(e.key) == 2 and gist_of(e.key[1]) & _COUNTING}
    for kind, alike in kinds.items():
        things = [each for each in alike if each.key[0] != kind]
        # "Red bowl" may be one more bowl.
        has_others = any(other.endswith(f" {kind}") for other in kinds)
        if (
            things[1:]
            and not has_others
            and all(_box_of(e) and e.key[0] not in groups for e in things)
        ):
            yield kind, things


def _stems(words: frozenset[str]) -> frozenset[str]:
    """Stems that are equal for a noun and its plural."""
    return frozenset(_ENDING.sub("", _IRREGULAR.get(each, each)) for each in words)


def _names_the_loser(state: VerificationState, asked: str, said: str, graph: Draft) -> str | None:
    """Only if the graph has one comparison of that thing, since another could be the one asked."""
    about_it = [(e, pair) for e, pair in comparisons_in(state, graph) if names_one_of(said, pair)]
    if len(about_it) != 1:
        return None
    fact, pair = about_it[0]
    winner = winner_of(*pair, asked)
    if winner is None or winner == names_one_of(said, pair):
        return None
    return f"By '{fact.line}', which is {fact.formula}, the answer would be {winner}."
