"""Whatever people do to a batch, in any order, no decision is lost or misapplied.

The model takes the cash for the total, so that careless approvals teach a wrong precedent.
"""

import json
import logging
import random

import pytest

from bdog_graph import Decision, resume
from bdog_graph.jobs.batch.sheet import Sheet
from tests.documents import pdf_of
from tests.jobs.batch.office import Office, call_the_page, rows_in
from tests.precedents.bills import page
from tests.support import needs, slow

pytestmark = [slow, pytest.mark.usefixtures("drawn_once"), needs("starlette")]
TOTAL = {"question": "What is the total?", "type": "number"}
IS_A = {"total": "total", "sum": "total", "seller": "seller", "buyer": "buyer", "client": "buyer"}


def machine(number, field):
    """A field goes by what it is, whatever the form calls it. A table has one cell."""
    return {
        "total": f"{100 + number}.5",
        "seller": f"00{number}71",
        "buyer": f"4006381333{number}8",
        "net": f"N{number}",
        "gross": f"G{number}",
    }[field]


def bill(number):
    rows = [["Bill", f"C-{900 + number}"], ["Total", f"{10 + number}.25"]]
    return pdf_of(page([*rows, ["Cash", machine(number, "total") + "0"]]))


def field_in(form, name):
    return IS_A.get(name) or form[name]["columns"]["amount"]["question"].split()[0].lower()


class Story(Office):
    """Each step does something at random, and notes what must then hold."""

    def __init__(self, folder, provider, bdog, caplog, monkeypatch, seed):
        super().__init__(folder, provider, bdog)
        self.chance, self.caplog, self.monkeypatch = random.Random(seed), caplog, monkeypatch
        self.settings = {"method": "direct", "tools": ["read"], "review": ["unsure"], "again": True}
        self.numbers = {}  # of each file's content
        self.shown = {}  # the same, as the sheet has them
        self.decided = {}  # by content and field
        self.unwritten = set()  # those that were decided or typed since the sheet was written
        self.typed = set()
        self.partly = set()  # tables whose own doubt nobody was shown
        self.to_be_named = []
        self.was_sure = set()
        for number in range(1, 8):
            self.write(f"{number}.pdf", number)
        self.set_form(["total", "seller", "buyer", "lines"], "Net")

    def _reply(self, seen):
        number = next(n for n in range(99) if f"C-{900 + n}" in seen.text)
        names = seen.schema["properties"]["answer"]["properties"]
        lines = [{"amount": machine(number, "gross" if "Gross" in seen.text else "net")}]
        return {"answer": {n: machine(number, IS_A[n]) if n in IS_A else lines for n in names}}

    def write(self, name, number):
        (self.files / name).write_bytes(bill(number))
        self.numbers[name] = number

    def set_form(self, names, amount):
        lines = {"question": "What was bought?", "columns": {"amount": {"question": f"{amount} ?"}}}
        self.questions = dict.fromkeys(IS_A, "Which number?") | {"lines": lines}
        self.questions |= {"total": TOTAL, "sum": TOTAL}
        self.fields = names

    def debate_of(self, file):
        ran = self.bdog("show", self.rows[file]["debate_id"] or "none", "--json")
        return json.loads(ran.out) if ran.code == 0 else {"status": "pruned"}

    def note(self, file, field, value):
        self.decided[self.shown[file], field] = value
        self.unwritten.add((self.shown[file], field))
        self.partly.discard((self.shown[file], field))

    def is_typed_into(self, file):
        return any(number == self.shown[file] for number, _ in self.typed)

    def review(self, file, step, *, corrects=True):
        debate = self.debate_of(file)
        if debate["status"] != "waiting" or self.is_typed_into(file):
            return
        request, form = debate["review"], debate["question"]["form"]
        fields = {}
        for name in request["fields_to_review"]:
            value = request["fields"][name]["value"]
            value = value[0]["amount"] if name == "lines" else value
            if corrects and self.chance.random() < 0.5:
                value = fields["lines[1].amount" if name == "lines" else name] = f"{step}.75"
            self.note(file, field_in(form, name), str(value))
        decision = Decision(request=request["id"], fields=fields)
        if self.chance.random() < 0.5:
            resume(debate["id"], decision)
        else:  # the server is killed as soon as it has replied
            call_the_page("POST", f"/debates/{debate['id']}/decide", json=decision.model_dump())

    def approve_carelessly(self, _, step):
        for file in list(self.shown)[:5]:
            self.review(file, step, corrects=False)

    def correct_the_approvals(self, *_):
        for file, number in self.shown.items():
            if self.decided.get((number, "total")) != machine(number, "total"):
                continue
            debate = self.debate_of(file)
            name = next(iter({"total", "sum"} & {*(debate.get("fields") or ())}), None)
            if debate["status"] == "done" and name and not self.is_typed_into(file):
                assert self.correct(file, name, f"{10 + number}.25").code == 0
                self.note(file, "total", f"{10 + number}.25")

    def type_a_cell(self, file, step):
        name = self.chance.choice(self.written)
        field, was = field_in(self.form_written, name), self.rows[file][name]
        # One that contradicts a decision which the sheet does not show yet is tested by itself.
        if (self.shown[file], field) in self.unwritten | self.typed:
            return
        self.typed.add((self.shown[file], field))
        # What is typed, and what that decides. None is no decision.
        shapes = [(f"word{step}", f"word{step}"), ("Nov-24", "Nov-24"), ("", "")]
        if was.isdigit():
            shapes += [(f"{was[:-1]}0", f"{was[:-1]}0")] * 2
        if was.startswith("00"):
            shapes += [(was[2:], None), (f'"{was[2:]}"', was[2:])] * 2
        if field == "total":
            shapes = [
                (f"{step},75", f"{step}.75"),
                (f"${was}" if was else "", None),
                ("much", None),
            ]
        text, value = self.chance.choice(shapes[:2] if name == "lines" else shapes)
        if name == "lines":
            was = rows_in(self.second.read_bytes())[file]["amount"]
            self.type_in(file, "amount", text, self.second)
        else:
            self.type_in(file, name, text)
        if value not in (None, was):
            self.note(file, field, value)
            self.partly |= {(self.shown[file], field)} if name == "lines" else set()
        elif value is None and text and not text.startswith("$"):
            self.to_be_named.append(f"{file}, {name} is '{text}'")

    def rename_a_file(self, _, step):
        old = self.chance.choice(list(self.numbers))
        (self.files / old).rename(self.files / f"new {step}.pdf")
        self.numbers[f"new {step}.pdf"] = self.numbers.pop(old)

    def write_a_file(self, file, step):
        self.write(self.chance.choice([file, f"new {step}.pdf"]), self.chance.randrange(1, 11))

    def edit_the_form(self, *_):
        pick = self.chance.choice
        twins = pick([[], ["seller"], ["seller", "buyer"], ["client", "seller"]])
        names = [pick(["total", "sum"]), *twins, *pick([[], ["lines"], ["lines"]])]
        self.set_form(names, pick(["Net", "Gross"]))

    def change_the_model(self, _, step):
        self.settings["model"] = f"openai:model{step}"

    def prune_everything(self, *_):
        self.prune()

    def kill_a_run(self, *_):
        """Between logging what was typed and writing the sheet."""
        with self.monkeypatch.context() as patch:
            patch.setattr(Sheet, "write", lambda _: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                self.run()

    def batch(self, *_):
        earlier = len(self.caplog.text)
        rows = self.run()
        self.written, self.form_written = self.fields, self.questions
        assert [each for each in self.to_be_named if each not in self.caplog.text[earlier:]] == []
        self.shown, self.unwritten, self.typed, self.to_be_named = (
            dict(self.numbers),
            set(),
            set(),
            [],
        )
        assert set(rows) == set(self.numbers)
        assert "lines" in self.fields or self.download() == rows
        tables = rows_in(self.second.read_bytes()) if "lines" in self.fields else {}
        for file, row in rows.items():
            self.check(self.numbers[file], row, tables.get(file), self.debate_of(file))

    @property
    def second(self):
        return self.out.with_suffix(".lines.csv")

    def check(self, number, row, table, debate):
        request, unseen = debate.get("review") or {}, []
        for name in self.fields:
            key = number, field_in(self.questions, name)
            value = table["amount"] if name == "lines" else row[name]
            assert value == self.decided.get(key, machine(*key)), (name, row)
            is_sure = name not in row["doubtful"].split("; ")
            assert is_sure or key not in self.decided or key in self.partly, (name, row)
            if is_sure and key not in self.decided:
                # Only a precedent can vouch for it, and that needs approvals which still stand.
                approvals = [e for e, said in self.decided.items() if said == machine(*e)]
                assert sum(field == key[1] for _, field in approvals) >= 3, (name, row)
                self.was_sure.add(key)
            unseen += [] if is_sure else [name]
        asked = [
            field_in(debate["question"]["form"], e) for e in request.get("fields_to_review", ())
        ]
        assert not {(number, each) for each in asked} & self.decided.keys() - self.partly, row
        assert {field_in(self.questions, each) for each in unseen} <= set(asked), row
        # A row may also wait while its debate does, for a field that has since left the form.
        assert row["status"] in ["waiting"] * bool(asked) + ["done"] * (not unseen), row


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_steps(tmp_path, provider, bdog, caplog, monkeypatch, seed):
    story = Story(tmp_path, provider, bdog, caplog, monkeypatch, seed)
    steps = [story.review, story.type_a_cell, story.batch] * 3
    steps += [story.approve_carelessly, story.correct_the_approvals, story.edit_the_form] * 2
    steps += [story.rename_a_file, story.write_a_file, story.change_the_model]
    steps += [story.prune_everything, story.kill_a_run]
    # Half of the stories begin by teaching the wrong precedent.
    opening = [story.batch, *[story.approve_carelessly, story.batch] * (seed % 2)]
    ending = [story.correct_the_approvals, story.batch]
    for number, step in enumerate([*opening, *story.chance.choices(steps, k=28), *ending]):
        file = story.chance.choice(sorted(story.shown or story.numbers))
        logging.getLogger("story").warning("%s %s %s", number, step.__name__, file)
        step(file, number)
    assert story.decided
    assert story.was_sure or not seed % 2
