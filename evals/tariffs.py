"""What a debate's requests would cost under each provider's documented cache rules.

The unit is one uncached input token. Tokens of text are estimated, and none is spent on thinking.
"""

import hashlib
import io
import json
import math
import re
from base64 import b64decode
from dataclasses import dataclass
from itertools import accumulate

from PIL import Image

READ = 0.1  # the price of a cached token, at all of them


@dataclass(frozen=True)
class Tariff:
    of_a_picture: object  # its tokens, from its width and height
    output: float
    write: float = 1
    needs_marks: bool = False  # it caches only up to a block that is marked
    shortest: int = 1024  # prefix that it caches


def patches(width, height):
    return math.ceil(width / 32) * math.ceil(height / 32)


TARIFFS = {
    "GPT-5.6 and later": Tariff(patches, 6, 1.25, needs_marks=True),
    "earlier GPT": Tariff(lambda *size: min(patches(*size), 2500), 6),
    "Claude": Tariff(lambda w, h: min(w * h, 1_150_000) // 750, 5, 1.25, needs_marks=True),
    "Gemini 3": Tariff(lambda *_: 1120, 6, shortest=4096),
    "no cache": Tariff(patches, 6, shortest=math.inf),
}


def tokens_in(text):
    return len(re.findall(r"\d{1,3}|[^\W\d]{1,8}|[^\w\s]{1,3}", text))


def parts_of(body):
    """Of a chat completion: its schema and blocks, each as a digest, a size and its mark."""
    schema = json.dumps(body["response_format"]["json_schema"]["schema"])
    parts = [(schema, tokens_in(schema), False)]
    for block in body["messages"][-1]["content"]:
        content = block.get("text") or block["image_url"]["url"]
        is_text = "text" in block
        size = (
            tokens_in(content)
            if is_text
            else Image.open(io.BytesIO(b64decode(content.partition(",")[2]))).size
        )
        parts.append(
            (hashlib.sha256(content.encode()).digest(), size, "prompt_cache_breakpoint" in block)
        )
    return parts


def cost_of(calls, tariff):
    """`calls` are the parts of each request, with the text of its reply."""
    cached, cost = set(), 0
    for parts, reply in calls:
        ends = list(
            accumulate(e if isinstance(e, int) else tariff.of_a_picture(*e) for _, e, _ in parts)
        )
        prefixes = {
            tuple(each[0] for each in parts[: place + 1]): ends[place]
            for place, (_, _, is_marked) in enumerate(parts)
            if (is_marked or not tariff.needs_marks) and ends[place] >= tariff.shortest
        }
        read = max((length for prefix, length in prefixes.items() if prefix in cached), default=0)
        written = max(prefixes.values(), default=0) - read
        cost += READ * read + tariff.write * written + ends[-1] - read - written
        cost += tariff.output * tokens_in(reply)
        cached |= prefixes.keys()
    return cost
