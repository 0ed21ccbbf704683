"""A folder of files, its batch and its sheet, as a person works on them."""

import asyncio
import csv
import io
import json

import httpx
from PIL import Image

from bdog_graph import ask_batch
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from tests.support import noise_png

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

    def type_in(self, file, column, text, path=None):
        """It saves the sheet with semicolons, and sorted the other way."""
        rows = rows_in((path := path or self.out).read_bytes())
        rows[file][column] = text
        with path.open("w", newline="") as sheet:
            writer = csv.DictWriter(sheet, list(rows[file]), delimiter=";")
            writer.writeheader()
            writer.writerows(reversed(rows.values()))

    def correct(self, file, field, text):
        debate = self.rows[file]["debate_id"]
        return self.bdog("correct", debate, "--field", field, "--answer", text)

    def prune(self):
        assert self.bdog("prune", "--older-than", "0.001s").code == 0

    def download(self, name="answers"):
        wanted = {"owner": "local", "name": name}
        return rows_in(call_the_page("GET", "/debates/sheet", params=wanted).content)

    def waiting(self):
        return json.loads(self.bdog("list", "--status", "waiting", "--json", "--limit", 99).out)


def call_the_page(method, path, **options):
    """The page's own routes, with no server behind them. So nothing runs after the reply."""
    from starlette.applications import Starlette

    from bdog_graph.apps.server.archive import FolderArchive
    from bdog_graph.apps.server.site import ROUTES

    async def call():
        async with open_debates(Gateway()) as debates:
            app = Starlette(routes=ROUTES)
            app.state.archive = FolderArchive(debates)
            async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
                reply = await client.request(method, f"http://localhost{path}", **options)
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
            return reply

    return asyncio.run(call()).raise_for_status()


def rows_in(content):
    text = content.decode("utf-8-sig")
    rows = csv.DictReader(io.StringIO(text), delimiter=text[len("file")])
    return {row["file"]: row for row in rows}
