"""Which debate answers each field of each row, and which fields are still to be asked."""

from __future__ import annotations

import uuid
from collections import defaultdict

from bdog_graph.choosing import file_digests
from bdog_graph.engine.owners import LOCAL_OWNER
from bdog_graph.jobs.batch.line import waits
from bdog_graph.question.answered import Answers
from bdog_graph.question.field import Field
from bdog_graph.question.question import Question
from bdog_graph.question.rules import exact_values, rules_of
from bdog_graph.question.tables import field_of, spread, spread_form
from bdog_graph.settings import NO_BEARING_ON_ANSWERS, WHEN_TO_REVIEW, Settings, usual_tools
from bdog_graph.storage.batches import Contents, Row, Summary

PATIENCE = {"timeout", "attempts", "max_tokens"}  # raised for the rows that failed
_DEBATES = uuid.UUID("5d0c2b7e-91f4-4a63-b8d2-7c3e1f60a945")


def shaping_of(settings: Settings, owner: str) -> list[object]:
    """All that shapes an answer besides the file and the question.

    Defaults, the usual tools and the built-in prompts are left out, so that an upgrade repeats
    no work.
    """
    apart = NO_BEARING_ON_ANSWERS | WHEN_TO_REVIEW | PATIENCE
    chosen = settings.model_dump(mode="json", exclude=apart, exclude_defaults=True)
    chosen.pop("tools", None)
    if settings.tools != usual_tools({"method": settings.method}):
        chosen["tools"] = settings.tools
    files = file_digests(settings) | ({} if settings.prompts else {"prompts": None})
    shaping: list[object] = [chosen, {name: digest for name, digest in files.items() if digest}]
    # Two users of a server may ask the same of the same file.
    return shaping if owner == LOCAL_OWNER else [*shaping, {"owner": owner}]


def debate_id(shaping: str, digest: str, question: Question) -> str:
    """A file's name is no part of it, so a renamed or repeated file finds its debate."""
    asked = question.model_dump_json(exclude_defaults=True)
    return str(uuid.uuid5(_DEBATES, f"{shaping} {digest} {asked}"))


class Planner:
    def __init__(self, earlier: Contents, stored: set[str], settings: Settings) -> None:
        """`stored` are those of the earlier debates that have not been pruned."""
        self._debates = earlier.debates
        self._stored = stored
        self._settings = settings
        self._known: defaultdict[str, list[str]] = defaultdict(list)  # debates, by digest
        self._contents = {row.digest: row for row in earlier.rows if row.content}
        self._edited: defaultdict[str, list[Row]] = defaultdict(list)  # rows, by digest
        self._own = {(row.file, row.digest): row.debates for row in earlier.rows}
        # Telling one file's rows apart is slow with many, and matters only if one has an edit.
        has_edits = {row.digest for row in earlier.rows if row.edited}
        for row in earlier.rows:
            if row.carried and row.digest in has_edits:
                self._edited[row.digest].append(row)
            self._known[row.digest] += [each for each in row.debates if each in earlier.debates]

    def recognise(self, row: Row) -> None:
        """Give a row what is known of its file, whatever that was called."""
        if opened := self._contents.get(row.digest):
            row.content, row.other_contents = opened.content, opened.other_contents

        def likeness(other: Row) -> tuple[int, bool]:
            return len(_texts(row) & _texts(other)), row.file == other.file

        if same := self._edited.get(row.digest):
            was = same.pop(same.index(max(same, key=likeness)))
            # An edit gives way if the input table has changed in that cell too.
            unchanged = {title for title, _ in _texts(row) & _texts(was)}
            row.edited = {title: text for title, text in was.edited.items() if title in unchanged}

    def learn(self, digest: str, debate: str, summary: Summary) -> None:
        """Of a stored debate that another batch, or an earlier row, has held on that file."""
        self._debates[debate] = summary
        self._known[digest].append(debate)
        self._stored.add(debate)

    def assign(self, row: Row, question: Question, shaping: str, decided: Answers) -> bool:
        """Set its `parts`. It says whether a field that had an answer would be asked again."""
        row.parts, missing, is_paid_again = {}, [], False
        rules = _rules_by_path(question)
        for path, field in question.fields.items():
            found = self._answering(row.digest, field, question.context)
            own = self._own.get((row.file, row.digest), ())
            found.sort(
                key=lambda e: (self._rules_on(*e) != rules.get(path, set()), e[0] not in own)
            )
            usable = [e for e in found if self._is_usable(*e, shaping, is_decided=path in decided)]
            if usable:
                row.parts[path] = usable[0]
            elif path not in decided:
                missing.append(path)
                is_paid_again |= any(self._debates[debate].answers for debate, _ in found)
        if again := self._for_the_rules(row, question, set(missing), decided):
            is_paid_again |= any(
                self._debates[row.parts[e][0]].answers for e in again if e in row.parts
            )
            missing += again
        if missing:
            others = question.fields.keys() - set(missing)
            name = debate_id(shaping, row.digest, question.without(others))
            row.parts |= {path: (name, path) for path in missing}
        return is_paid_again

    def _for_the_rules(
        self, row: Row, question: Question, missing: set[str], decided: Answers
    ) -> list[str]:
        """The further fields to ask, since a rule is worked out only within one debate.

        A rule that is new to a row costs nothing if the row's answers keep it. Nor does one that
        has gone, unless it may be why an answer is in doubt.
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
            p: self._debates[debate].answers.get(own) for p, (debate, own) in row.parts.items()
        }
        open_answers = {
            p: e for p, e in stored.items() if e and not e.reviewer and p not in decided
        }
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

    def _answering(self, digest: str, field: Field, context: str) -> list[tuple[str, str]]:
        """A field is known by what it asks, so it may have had another name."""
        return [
            (debate, path)
            for debate in dict.fromkeys(self._known.get(digest, ()))
            if (asked := self._debates[debate].question).context == context
            for path, other in asked.fields.items()
            if other.asked == field.asked
        ]

    def _is_usable(self, debate: str, path: str, shaping: str, *, is_decided: bool) -> bool:
        summary = self._debates[debate]
        answer = summary.answers.get(path)
        if answer and is_decided:
            return True  # whatever gave it, since it is only there to show what was corrected
        if summary.shaping != shaping or debate in self._stored:
            return summary.shaping == shaping
        # Of a pruned debate, the answer is left. But nobody could review it.
        is_doubtful = answer is not None and answer.is_doubtful(self._settings.threshold)
        return answer is not None and not (
            not answer.reviewer and waits(is_doubtful, self._settings)
        )


def _rules_by_path(question: Question) -> dict[str, set[str]]:
    named = defaultdict[str, set[str]](set)
    form = question.form or {}
    for rule in rules_of(spread_form(form, {})):
        for path in rule.paths:
            named[field_of(path, form)].add(rule.name)
    return named


def _texts(row: Row) -> set[tuple[str, str]]:
    return {(title, str(each)) for title, each in row.carried.items()}
