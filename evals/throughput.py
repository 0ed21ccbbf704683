"""How close `bdog eval` comes to the ideal against a model that takes a second a call.

Every question is a debate of four calls with a picture of its own. The ideal is 64 calls a second.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from PIL import Image

from evals.measuring import keep, measure
from tests.fakes.provider import FakeProvider, agreeable
from tests.support import BDOG, ROOT, clean_environment

AT_ONCE = 64


def write_questions(folder, count):
    picture = Image.open(ROOT / "examples/house.png")
    with (folder / "set.jsonl").open("w") as file:
        for number in range(count):
            picture.putpixel((0, 0), (number % 256, number // 256 % 256, 0))
            picture.save(folder / f"{number}.jpg", quality=100, subsampling=0)
            row = {"question": f"Q{number}?", "choices": ["x", "y"], "answer": "B"}
            print(json.dumps(row | {"image": f"{number}.jpg"}), file=file)
    return folder / "set.jsonl"


def run(questions, count):
    times = []

    def slow(seen):
        times.append(time.monotonic())
        time.sleep(1)
        return agreeable(seen)

    with FakeProvider(slow, remember=False) as model:
        command = [*BDOG, "eval", questions, "--out", questions.with_name(f"run-{count}"), "--json"]
        command += [
            "--method",
            "bdog",
            "--set",
            "tools=none",
            "--limit",
            count,
            "--concurrency",
            AT_ONCE,
        ]
        measured = measure(command, clean_environment(**model.environment()))
    assert json.loads(measured.output)["methods"]["bdog"]["accuracy"] == 1
    ideal, calling = len(times) / AT_ONCE, max(times) + 1 - min(times)
    return {
        "questions": count,
        "share_of_ideal": round(ideal / calling, 3),
        "share_of_ideal_with_start_up": round(ideal / measured.seconds, 3),
        "ms_per_question": round(1000 * measured.seconds / count, 1),
        "cpu_ms_per_question": round(1000 * measured.cpu_seconds / count, 1),
        "peak_gb": measured.peak_gb,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[500, 5000])
    counts = parser.parse_args().counts
    with tempfile.TemporaryDirectory() as scratch:
        questions = write_questions(Path(scratch), max(counts))
        keep("throughput", {"runs": [run(questions, count) for count in counts]})
