"""Inputs for timing, each with a loopback model's replies. No two are alike, so none is cached."""

import io
import random
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from tests.documents import pdf_of, text
from tests.fakes.believer import believing, printed
from tests.forms.test_long_documents import knowing

NUMBER = {"question": "How much?", "type": "number"}
COLUMNS = {"item": "What?", "count": NUMBER, "amount": NUMBER}
TABLE = {"lines": {"question": "What was bought?", "columns": COLUMNS}}
QUESTION = "What is the total?"
ROWS_OF_A_PAGE = 100


@dataclass
class Job:
    name: str
    content: bytes
    reply: Callable
    form: dict | None = None
    answers: dict | None = None


def photo(width):
    size, total = (width, width * 3 // 4), f"{random.randrange(1000)}.60"
    grain = Image.effect_noise((200, 150), 20).filter(ImageFilter.SMOOTH)
    picture, file = grain.resize(size).convert("RGB"), io.BytesIO()
    font = ImageFont.load_default(width // 16)
    ImageDraw.Draw(picture).text((width // 4, width // 3), f"Total {total}", "black", font)
    picture.save(file, "JPEG", quality=92)
    reply = believing(total, printed("sign", "total", total, "Total"))
    return Job("photo.jpg", file.getvalue(), reply)


def table(count, is_disputed=False):
    rows = [
        {"item": f"Part {n}x", "count": str(n % 9 + 1), "amount": f"{random.randrange(10, 999)}.50"}
        for n in range(count)
    ]
    pages = [
        "".join(
            f"BT /F 6 Tf {40 + 200 * across} {780 - 7.5 * down} Td ({cell}) Tj ET\n"
            for down, row in enumerate(rows[start : start + ROWS_OF_A_PAGE])
            for across, cell in enumerate(row.values())
        )
        for start in range(0, count, ROWS_OF_A_PAGE)
    ]
    other = [rows[0] | {"amount": "7.25"}, *rows[1:]] if is_disputed else rows
    readings = {"blueprint": {"answer": {"lines": rows}}, "reader": {"answer": {"lines": other}}}
    reply = believing({"lines": []}, **readings)
    return Job("table.pdf", pdf_of(*pages), reply, TABLE, {"lines": rows})


def report(pages):
    def page(number):
        rows = [
            f"Part {number}.{n} of the report, at {random.randrange(999)}.50" for n in range(24)
        ]
        rows[5] = "Total 11.60" if number == pages // 2 else rows[5]
        return "".join(text(row, down=30 * place) for place, row in enumerate(rows, 1))

    reply = knowing({pages // 2: [printed("bill", "total", "11.60", "Total")]}, lambda _: "11.60")
    return Job("report.pdf", pdf_of(*map(page, range(1, pages + 1))), reply)
