"""A person's decision outlives every change to a batch, and reaches no other content."""

import asyncio
import csv
import io
import json
import random
import shutil
from pathlib import Path

import httpx
import pytest
from PIL import Image

from bdog_graph import BdogError, Decision, ask, ask_batch, resume
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from tests.fakes.provider import error
from tests.support import needs, noise_png

QUESTIONS = {"code": "Which code?", "shop": "Which shop?", "town": "Which town?"}


class Office:
    """Files that are told apart by their width, and a model that reads that off them."""

    def __init__(self, folder, provider, bdog):
        self.bdog, self.provider = bdog, provider
        self.files, self.out = folder / "files", folder / "answers.csv"
        self.fields, self.settings = ["code"], {"method": "vote", "samples": 2}
        self.questions = dict(QUESTIONS)
        self.files.mkdir()
        provider.default = self._reply

    @staticmethod
    def machine(width, field):
        """What is not shown is sure here, and all else is in doubt."""
        return "" if (width + ord(field[0])) % 3 == 0 else f"00{width}"

    def _reply(self, seen):
        width = Image.open(io.BytesIO(seen.images[0][1])).width
        names = seen.schema["properties"]["answer"]["properties"]
        answers = {name: self.machine(width, name) or "not_shown" for name in names}
        return {"reasoning": "so", "answer": answers}

    def add(self, name, width):
        (self.files / name).parent.mkdir(exist_ok=True)
        (self.files / name).write_bytes(noise_png(width))

    def run(self, **more):
        form = {name: self.questions[name] for name in self.fields}
        ask_batch(self.files, form=form, out=self.out, **self.settings | more)
        return self.rows

    @property
    def rows(self):
        return rows_in(self.out.read_bytes())

    def type_in(self, file, column, text):
        rows = self.rows
        rows[file][column] = text
        with self.out.open("w", newline="") as sheet:
            writer = csv.DictWriter(sheet, list(rows[file]), delimiter=";")
            writer.writeheader()
            writer.writerows(reversed(rows.values()))

    def correct(self, file, field, text):
        debate = self.rows[file]["debate_id"]
        return self.bdog("correct", debate, "--field", field, "--answer", text)

    def prune(self):
        assert self.bdog("prune", "--older-than", "0.001s").code == 0

    def download(self, name="answers"):
        from starlette.applications import Starlette

        from bdog_graph.server.archive import FolderArchive
        from bdog_graph.server.site import ROUTES

        async def get():
            async with open_debates(Gateway()) as debates:
                app = Starlette(routes=ROUTES)
                app.state.archive = FolderArchive(debates)
                async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
                    wanted = {"owner": "local", "name": name}
                    return await client.get("http://localhost/debates/sheet", params=wanted)

        return rows_in(asyncio.run(get()).raise_for_status().content)


def rows_in(content):
    text = content.decode("utf-8-sig")
    rows = csv.DictReader(io.StringIO(text), delimiter=text[len("file")])
    return {row["file"]: row for row in rows}


@pytest.fixture
def office(tmp_path, provider, bdog):
    office = Office(tmp_path, provider, bdog)
    office.add("jan/a.png", 10)
    office.add("jan/b.png", 11)
    return office


CHANGES = {
    "rename": (lambda office: (office.files / "jan").rename(office.files / "january"), 0),
    "duplicate": (lambda o: shutil.copytree(o.files / "jan", o.files / "copy"), 0),
    "prune": (Office.prune, 0),
    "move the sheet": (lambda o: setattr(o, "out", o.out.rename(o.out.with_stem("moved"))), 0),
    "new sheet": (lambda office: setattr(office, "out", office.out.with_stem("other")), 0),
    "new sheet after a prune": (lambda o: (o.prune(), setattr(o, "out", o.out.with_stem("b"))), 2),
    "new field": (lambda office: office.fields.append("shop"), 4),
    "new model": (lambda office: office.settings.update(model="openai:other", again=True), 2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_correction_stands_and_only_what_is_new_is_asked(office, provider, change):
    office.run()
    assert office.correct("jan/a.png", "code", "mine").code == 0
    make, calls = CHANGES[change]
    provider.seen.clear()
    make(office)
    rows = office.run()
    assert {(file[-5:], row["code"]) for file, row in rows.items()} == {
        ("a.png", "mine"),
        ("b.png", "0011"),
    }
    assert len(provider.seen) == calls
    beside = set(office.out.parent.iterdir())
    assert (office.run(), set(office.out.parent.iterdir())) == (rows, beside)
    assert change != "new field" or not any("Which code?" in each.text for each in provider.seen)


def test_no_doubtful_row_is_done_unseen_after_a_rename_and_back(office):
    office.run(review=["unsure"])
    (office.files / "jan").rename(office.files / "other")
    office.run(review=["unsure"])
    (office.files / "other").rename(office.files / "jan")
    assert [row["status"] for row in office.run().values()] == ["waiting"] * 2


def test_it_waits_to_be_told_before_it_pays_again(office, provider):
    before = office.run()
    with pytest.raises(BdogError, match="ask 2 finished rows again, of openai:other"):
        office.run(model="openai:other")
    assert (office.rows, provider.count) == (before, 4)


def test_a_batch_keeps_its_model_when_the_default_changes(office, provider, monkeypatch):
    monkeypatch.delenv("BDOG_MODEL", raising=False)
    office.run(model="openai:chosen")
    office.add("c.png", 13)
    office.run()
    assert [each.model for each in provider.seen] == ["chosen"] * 6


def test_deleting_a_debate_takes_its_decisions_and_says_so(office):
    office.run()
    office.correct("jan/a.png", "code", "mine")
    deleted = office.bdog("delete", office.rows["jan/a.png"]["debate_id"])
    assert "the decisions on 1 answer" in deleted.err
    assert office.run()["jan/a.png"]["code"] == "0010"


def test_asking_debates_afresh_and_mentions_the_decision(office, caplog):
    office.run()
    office.correct("jan/a.png", "code", "mine")
    form = {"another name": "which code?"}
    office.provider.default = {"answer": {"another_name": "its own", "another name": "its own"}}
    ask(image=office.files / "jan/a.png", form=form, method="direct")
    assert "decided earlier: another name is 'mine'" in caplog.text
    assert office.provider.count > 4


def test_a_typed_correction_is_a_decision_but_a_mangled_cell_is_none(office):
    office.run(review=["unsure"])
    office.type_in("jan/a.png", "code", "A-7")
    office.type_in("jan/b.png", "code", "11")
    a, b = office.run().values()
    assert (a["code"], a["status"], b["code"], b["status"]) == ("A-7", "done", "0011", "waiting")
    assert len(json.loads(office.bdog("list", "--status", "waiting", "--json").out)) == 1


def test_a_cell_that_differs_from_the_pages_decision_waits_and_shows_both(office):
    debate = office.run(review=["unsure"])["jan/a.png"]["debate_id"]
    resume(debate, Decision(fields={"code": "page"}, reviewer="checker"))
    office.type_in("jan/a.png", "code", "sheet")
    assert office.run()["jan/a.png"]["status"] == "waiting"
    doubt = resume(debate).review["fields"]["code"]["doubt"]
    assert doubt == "The sheet has 'sheet', but checker decided 'page'."
    resume(debate, Decision(fields={"code": "both"}))
    assert office.run()["jan/a.png"].items() >= {"code": "both", "status": "done"}.items()


def fail_first(office):
    office.provider.plan(answerer=[error(400, "Not this one.")])
    office.run(review=["unsure"], concurrency=1)


def correct_one_field(office):
    office.fields.append("town")
    office.run()
    office.correct("jan/a.png", "code", "mine")
    office.run()


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (fail_first, lambda office: None),
        (lambda office: office.run(budget_tokens=1, concurrency=1), lambda office: None),
        (correct_one_field, lambda office: office.correct("jan/a.png", "town", "mine")),
        (Office.run, lambda office: office.questions.update(code="Which other code?")),
        (Office.run, lambda office: office.settings.update(review=["verdict"])),
    ],
)
def test_an_old_sheet_that_is_saved_again_decides_nothing(office, first, then):
    first(office)
    old = office.out.read_bytes()
    then(office)
    new = office.run()
    assert office.out.read_bytes() != old
    office.out.write_bytes(old)
    assert office.run() == new


def test_typing_into_an_old_sheet_overrules_no_decision_that_it_did_not_show(office):
    office.run()
    old = office.out.read_bytes()
    office.correct("jan/a.png", "code", "page")
    (office.files / "jan").rename(office.files / "new")
    office.run()
    office.out.write_bytes(old)
    office.type_in("jan/a.png", "code", "sheet")
    office.type_in("jan/b.png", "code", "sheet")
    assert [(row["code"], row["status"]) for row in office.run().values()] == [
        ("page", "waiting"),
        ("sheet", "done"),
    ]


def test_a_copy_of_the_sheet_takes_corrections_and_twins_that_differ_wait(office, provider):
    office.add("twin.png", 10)
    office.run(review=["verdict"])
    office.out = Path(shutil.copy(office.out, office.out.with_stem("copy")))
    for file, text in (("jan/a.png", "one"), ("twin.png", "two"), ("jan/b.png", "mine")):
        office.type_in(file, "code", text)
    assert [row["status"] for row in office.run().values()] == ["waiting", "waiting", "done"]
    assert len(json.loads(office.bdog("list", "--status", "waiting", "--json").out)) == 1
    assert provider.count == 4


def test_a_form_that_grew_is_not_paid_for_again_by_another_batch(office, provider):
    office.run()
    office.fields.append("shop")
    before, office.out = office.run(), office.out.with_stem("other")
    assert [row["code"] for row in office.run().values()] == [e["code"] for e in before.values()]
    assert provider.count == 8


def test_an_option_is_corrected_under_proposed_and_keeps_its_spelling(office, provider):
    provider.default = {"answer": "A"}
    asked = {"out": office.out, "method": "direct", "review": ["verdict"]}
    ask_batch(office.files, "Is it?", ["yes", "no"], **asked)
    office.type_in("jan/a.png", "proposed", "No")
    a, b = ask_batch(office.files, "Is it?", ["yes", "no"], **asked)
    assert (a["answer"], a["status"], b["status"]) == ("no", "done", "waiting")


def test_a_swapped_day_and_a_number_in_the_locale_are_taken(office, provider):
    provider.default = {"answer": {"day": "2018-03-05", "sum": "7"}}
    form = {
        "day": {"question": "When?", "type": "date"},
        "sum": {"question": "How much?", "type": "number"},
    }
    asked = {"form": form, "out": office.out, "method": "direct", "locale": "de-DE"}
    ask_batch(office.files, **asked)
    office.type_in("jan/a.png", "day", "03.05.2018")
    office.type_in("jan/a.png", "sum", "1.250")
    a, _ = ask_batch(office.files, **asked)
    assert (str(a["day"]), a["sum"]) == ("2018-05-03", 1250)


def test_an_edit_of_a_carried_column_is_kept(office):
    table = office.files / "rows.csv"
    table.write_text("image,note\njan/a.png,first\njan/b.png,second\n")
    office.files = table
    office.run()
    office.type_in("jan/a.png", "note", "mine")
    office.run()
    table.write_text("image,site,note\njan/a.png,1,first\njan/b.png,2,second\n")
    assert [row["note"] for row in office.run().values()] == ["mine", "second"]


@needs("starlette")
def test_batches_that_share_files_are_each_whole(office):
    first = office.run()
    office.out = office.out.with_stem("second")
    office.add("c.png", 13)
    (office.files / "jan/b.png").unlink()
    second = office.run()
    assert (office.download(), office.download("second")) == (first, second)
    for name, rows in (("answers", first), ("second", second)):
        listed = json.loads(office.bdog("list", "--batch", name, "--json").out)
        assert {each["id"] for each in listed} == {row["debate_id"] for row in rows.values()}


def audit_of(office, *flags):
    return json.loads(office.bdog("audit", office.out, "--json", *flags).out)["fields"]["code"]


def test_an_audit_counts_cells_that_were_typed_over(office):
    office.run()
    for file in office.rows:
        office.type_in(file, "code", "mine")
    assert audit_of(office).items() >= {"checked": 2, "accuracy": 0}.items()


def test_a_finished_sample_counts_while_a_larger_one_waits(office):
    for width in range(13, 19):
        office.add(f"{width}.png", width)
    office.run()
    audit_of(office, "--sample", 3)
    for each in json.loads(office.bdog("list", "--status", "waiting", "--json").out):
        resume(each["id"], Decision())
    office.fields.append("shop")
    office.run()
    assert audit_of(office, "--sample", 50).items() >= {"sampled": 3, "accuracy": 1}.items()


@needs("starlette")
@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_steps_keeps_every_decision_and_hides_no_doubt(office, seed):
    chance, widths = random.Random(seed), {"jan/a.png": 10, "jan/b.png": 11}
    decided, typed = {}, set()  # by width and field
    unwritten = set()  # decided on the page since the sheet was written
    taken = []  # the steps so far, to show if it fails
    office.settings |= {"again": True}
    office.run(review=["unsure"])
    shown = dict(widths)  # the files as the sheet has them

    def debate_of(file):
        ran = office.bdog("show", office.rows[file]["debate_id"] or "none", "--json")
        return json.loads(ran.out) if ran.code == 0 else {"status": "pruned"}

    def review(file, text):
        debate = debate_of(file)
        if debate["status"] == "waiting" and shown[file] not in {width for width, _ in typed}:
            request = debate["review"]
            field, *_ = names = request["fields_to_review"]
            resume(debate["id"], Decision(fields={field: text}))
            for name in names:
                decided[shown[file], name] = request["fields"][name]["text"] or ""
            decided[shown[file], field] = text
            unwritten.update((shown[file], name) for name in names)

    def correct(file, text):
        debate = debate_of(file)
        field = next(iter(debate.get("fields") or ()), None)
        if debate["status"] == "done" and (shown[file], field) not in typed:
            assert office.correct(file, field, text).code == 0
            decided[shown[file], field] = text
            unwritten.add((shown[file], field))

    def edit_the_sheet(file, text):
        field = chance.choice([name for name in QUESTIONS if name in office.rows[file]])
        key = shown[file], field
        # One that contradicts a decision which the sheet does not show yet is tested by itself.
        if key not in typed | unwritten:
            office.type_in(file, field, text)
            decided[key] = text
            typed.add(key)

    def rename(_, text):
        old = chance.choice(list(widths))
        (office.files / old).rename(office.files / f"{text}.png")
        widths[f"{text}.png"] = widths.pop(old)

    def write_a_file(file, text):
        name = chance.choice([file, f"{text}.png"])
        widths[name] = chance.randrange(10, 15)
        office.add(name, widths[name])

    def delete_a_file(*_):
        if len(widths) > 1:
            del widths[name := chance.choice(list(widths))]
            (office.files / name).unlink()

    def edit_the_form(*_):
        office.fields = chance.sample(list(QUESTIONS), chance.randint(1, 3))

    def change_the_model(_, text):
        office.settings["model"] = f"openai:{text}"

    def batch(*_):
        rows = office.run()
        shown.clear()
        shown.update(widths)
        typed.clear()
        unwritten.clear()
        assert (set(rows), office.download()) == (set(widths), rows)
        for file, row in rows.items():
            machine = {name: office.machine(widths[file], name) for name in office.fields}
            for name, said in machine.items():
                assert row[name] == decided.get((widths[file], name), said), (
                    f"{file} {name} {taken}"
                )
            unseen = [n for n, said in machine.items() if said and (widths[file], n) not in decided]
            # A row may also wait while its debate does, for a field that has since left the form.
            request = debate_of(file).get("review") or {}
            asked = request.get("fields_to_review", [])
            assert not any((widths[file], name) in decided for name in asked), f"{row} {taken}"
            assert bool(asked) >= bool(unseen), f"{row} {taken}"
            allowed = ["waiting"] * bool(asked) + ["done"] * (not unseen)
            assert row["status"] in allowed, f"{row} {taken}"

    steps = [review, review, correct, edit_the_sheet, rename, write_a_file, delete_a_file]
    steps += [edit_the_form, change_the_model, lambda *_: office.prune(), batch, batch, batch]
    for number in range(45):
        step, file = chance.choice(steps), chance.choice(sorted(shown))
        taken.append((number, step.__name__, file))
        step(file, f"word{number}")
    batch()
    assert decided
