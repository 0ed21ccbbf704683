"""Which debate answers each field of each row, and which fields are still to be asked.

Nothing here reads or writes. A plan follows from the inputs, the batch's record and the decisions.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.question import Question
from bdog_graph.base.settings import (
    MEASURE,
    NO_BEARING_ON_ANSWERS,
    WHEN_TO_REVIEW,
    Settings,
    usual_tools,
)
from bdog_graph.base.tables import field_of, spread, spread_form
from bdog_graph.extraction.identity import earlier_names, questions_of, twins_of
from bdog_graph.extraction.rules import exact_values, rules_of
from bdog_graph.resolve_settings import file_digests
from bdog_graph.storage.batches import Contents, Row
from bdog_graph.storage.decision_log import Decisions

CALL_LIMITS = {"timeout", "attempts", "max_tokens"}  # raising these repeats no finished row
_DEBATES = uuid.UUID("5d0c2b7e-91f4-4a63-b8d2-7c3e1f60a945")


def shaping_of(settings: Settings, owner: str) -> list[object]:
    """Everything that affects an answer, besides the file and the question.

    Defaults, the usual tools and the built-in prompts are left out, so that an upgrade repeats no
    work.
    """
    apart = NO_BEARING_ON_ANSWERS | WHEN_TO_REVIEW | CALL_LIMITS
    chosen = settings.model_dump(mode="json", exclude=apart, exclude_defaults=True)
    chosen.pop("tools", None)
    # `measure` joined the usual tools after batches had been stored without it.
    if ({*settings.tools} ^ {*usual_tools({"method": settings.method})}) - {MEASURE}:
        chosen["tools"] = settings.tools
    files = file_digests(settings) | ({} if settings.prompts else {"prompts": None})
    shaping: list[object] = [chosen, {name: digest for name, digest in files.items() if digest}]
    # Two users of a server may ask the same of the same file.
    return shaping if owner == LOCAL_OWNER else [*shaping, {"owner": owner}]


def debate_id(shaping: str, digest: str, question: Question) -> str:
    """It leaves out the file's name, so that a renamed or repeated file finds its debate."""
    asked = question.model_dump_json(exclude_defaults=True)
    return str(uuid.uuid5(_DEBATES, f"{shaping} {digest} {asked}"))


def carry_over(rows: Iterable[Row], earlier: Contents) -> None:
    """Copy content hashes and edited input cells from earlier rows with the same bytes."""
    opened = {row.digest: row for row in earlier.rows if row.content}
    # Telling one file's rows apart is slow with many, and matters only if one has an edit.
    has_edits, alike = {row.digest for row in earlier.rows if row.edited}, defaultdict(list)
    for row in (each for each in earlier.rows if each.carried and each.digest in has_edits):
        alike[row.digest].append(row)
    for row in rows:
        for content in opened[row.digest].contents if row.digest in opened else ():
            row.add_content(content)
        if same := alike.get(row.digest):
            likeness = [(len(_texts(row) & _texts(e)), row.file == e.file) for e in same]
            was = same.pop(likeness.index(max(likeness)))
            # An edit is dropped if the input table has changed in that cell too.
            unchanged = {title for title, _ in _texts(row) & _texts(was)}
            row.edited = {title: text for title, text in was.edited.items() if title in unchanged}


class Planner:
    def __init__(
        self,
        earlier: Contents,
        others: Mapping[str, list[str]],
        stored: set[str],
        decisions: Decisions,
    ) -> None:
        """`others` are further debates on each file, by its digest. Their summaries are among the
        earlier ones. `stored` are the debates that have not been pruned."""
        self._debates = earlier.debates
        self._stored = stored
        self._decisions = decisions
        self._own = {(row.file, row.digest): row.debates for row in earlier.rows}
        self._known: defaultdict[str, list[str]] = defaultdict(list)  # debates, by digest
        for digest, debates in (*((e.digest, e.debates) for e in earlier.rows), *others.items()):
            self._known[digest] += [each for each in debates if each in earlier.debates]

    def assign(self, row: Row, shaping: str) -> bool:
        """Set the row's `parts`. Return whether a field that had an answer would be asked again."""
        if (question := row.question) is None:
            return False
        decided = [p for p, e in self._decisions.on(row.contents, question).items() if e.answer]
        row.parts, missing, is_paid_again = {}, set(), False
        for path, found in self._answering(row, question).items():
            usable = [e for e in found if self._is_usable(*e, shaping, is_decided=path in decided)]
            if usable:
                row.parts[path] = usable[0]
            elif path not in decided:
                missing.add(path)
                is_paid_again |= any(self._debates[debate].is_final for debate, _ in found)
        for path in self._for_the_rules(row, question, missing, decided):
            is_paid_again |= path in row.parts and self._debates[row.parts[path][0]].is_final
            missing.add(path)
        if missing:
            # A model can tell fields with one question apart only if it gets them together.
            questions = questions_of(question.fields)
            missing = {twin for path in missing for twin in twins_of(questions, questions[path])}
            name = debate_id(shaping, row.digest, question.without(questions.keys() - missing))
            row.parts |= {path: (name, path) for path in question.fields if path in missing}
        return is_paid_again

    def _answering(self, row: Row, question: Question) -> dict[str, list[tuple[str, str]]]:
        """For each field, the debates that asked it and its name there, the best first."""
        found: dict[str, list[tuple[str, str]]] = {path: [] for path in question.fields}
        for debate in dict.fromkeys(self._known.get(row.digest, ())):
            asked = self._debates[debate].question
            names = earlier_names(questions_of(asked.fields), questions_of(question.fields))
            for path, there in names.items() if asked.context == question.context else ():
                if asked.fields[there].asked == question.fields[path].asked:
                    found[path].append((debate, there))
        own = self._own.get((row.file, row.digest), ())

        def unlikeness(path: str, part: tuple[str, str]) -> tuple[bool, ...]:
            has_other_rules = self._rules_on(*part) != _rules_by_path(question).get(path, set())
            return has_other_rules, part[0] not in own, part[1] != path

        return {p: sorted(e, key=partial(unlikeness, p)) if e[1:] else e for p, e in found.items()}

    def _is_usable(self, debate: str, path: str, shaping: str, *, is_decided: bool) -> bool:
        summary = self._debates[debate]
        if not summary.is_final:
            return summary.shaping == shaping and debate in self._stored
        # A decided field's answer only shows what was corrected, so any model's will do.
        return is_decided or (summary.shaping == shaping and path in summary.machine)

    def _for_the_rules(
        self, row: Row, question: Question, missing: set[str], decided: Collection[str]
    ) -> list[str]:
        """The further fields to ask, since a rule is checked only within one debate.

        A new rule costs no call if the row's answers satisfy it. Nor does a removed rule, unless it
        may be why an answer is in doubt.
        """
        form, asked, wanted = question.fields, set(missing), _rules_by_path(question)
        gone = [
            path
            for path, part in row.parts.items()
            if self._rules_on(*part) - wanted.get(path, set())
        ]
        if not (wanted or gone):
            return []
        stored = {
            p: self._debates[debate].machine.get(own) for p, (debate, own) in row.parts.items()
        }
        open_answers = {p: e for p, e in stored.items() if e and p not in decided}
        flat = spread_form(form, open_answers)
        values = exact_values(flat, spread(open_answers))
        asked |= {path for path in gone if path in open_answers and open_answers[path].doubt}
        for rule in (each for each in rules_of(flat) if values.keys() >= set(each.paths)):
            failed = (field_of(p, form) for each in rule.failures(values, True) for p in each.paths)
            if any(not open_answers[each].doubt for each in failed):
                asked |= {field_of(path, form) for path in rule.paths}
        # A field's rule goes into the debate with it, and needs the other fields that it names.
        groups = [
            {field_of(path, form) for path in (*rule.paths, rule.owner or rule.paths[0])}
            for rule in rules_of(spread_form(form, {}))
        ]
        while joined := [each for each in groups if each & asked and not each <= asked]:
            asked.update(*joined)
        return sorted(asked - missing)

    def _rules_on(self, debate: str, path: str) -> set[str]:
        return _rules_by_path(self._debates[debate].question).get(path, set())


def _rules_by_path(question: Question) -> dict[str, set[str]]:
    named = defaultdict[str, set[str]](set)
    form = question.form or {}
    for rule in rules_of(spread_form(form, {})):
        for path in rule.paths:
            named[field_of(path, form)].add(rule.name)
    return named


def _texts(row: Row) -> set[tuple[str, str]]:
    return {(title, str(each)) for title, each in row.carried.items()}
