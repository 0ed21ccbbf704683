"""Two runs of `bdog batch`, with a fifth of the calls failing and 20 kills with -9 in each.

One asks 500 questions. The other fills 150 forms, with every tool at work. The faults and the
kills follow from the seed; how calls interleave does not.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from evals.measuring import keep
from tests.fakes.loopback import Http
from tests.fakes.provider import NO_EDITS, Ended, FakeProvider, agreeable, error, sets
from tests.forms.filling import filling
from tests.support import BDOG, bdog_process, clean_environment, noise_png, printed_page

AT_ONCE = 16
FAULT_RATE = 0.2
HANG = object()
RETRY_NOTE = re.compile(r"\n(?:Your last reply|Reply with one JSON)")  # still the same call
# By name: how often, and the reply. The rare ones stop a run, which is then started again.
FAULTS = {
    "429 with Retry-After": (100, error(429, "Slow down.", retry_after="1")),
    "500": (100, error(500, "Something broke.")),
    "dropped connection": (100, Http(0)),
    "no reply": (30, HANG),
    "cut at the token limit": (80, Ended("length", '{"objects": [], "attributes": [{"obj')),
    "all spent on thinking": (40, Ended("length")),
    "no choices": (50, Ended("empty")),
    "malformed JSON": (80, '{"objects": [{"name": "wagon"}, '),
    "prose in place of JSON": (50, "Let me think about that."),
    "refusal": (20, Ended("refusal")),
    "safety block": (20, Ended("blocked")),
    "401": (1, error(401, "Incorrect API key provided.")),
    "unknown model": (1, error(404, "The model does not exist.")),
    "quota spent": (1, error(429, "No credit.", "insufficient_quota")),
    "no vision": (1, error(400, "image_url is only supported by certain models.")),
}


@dataclass
class Received:
    process: int
    prompt: str
    fault: str | None


class Questions:
    """Every third debate takes two rounds. The right answer follows from the row's number."""

    rows = 500

    def flags(self, folder):
        return ["--choice", "even", "--choice", "odd", "--question", "Which is it?"]

    def draw(self, path, number):
        path.write_bytes(noise_png(16, number))

    def reply(self, seen, number):
        if seen.role == "opponent" and number % 3 == 0:
            return sets("wagon", "colour", "blue")
        reply = agreeable(seen)
        return reply | {"answer": "AB"[number % 2]} if "answer" in reply else reply

    def is_right(self, line, number):
        return line["answer"] == ("even", "odd")[number % 2]


class Forms:
    """Each total is read off its picture. Every third opponent asks for a close-up in mid-turn."""

    rows = 150

    def flags(self, folder):
        form = {"total": {"question": "What is the total?", "type": "number"}, "by": "Who signed?"}
        (folder / "form.json").write_text(json.dumps(form))
        return ["--form", folder / "form.json"]

    def draw(self, path, number):
        printed_page(path, {(20, 30): f"Total {number + 100}.50"}, (240, 100))

    def reply(self, seen, number):
        page, corner = f"Number {number}", [0, 0, 700, 800]
        if seen.role == "blueprint":
            ink = {"object": page, "attribute": "ink", "value": "black", "source": "seen"}
            return NO_EDITS | {"objects": [page], "attributes": [ink | {"box": corner}]}
        reply = filling({"total": f"{number + 100}.50", "by": "not_shown"})(seen)
        looks = seen.role == "opponent" and number % 3 == 0 and len(seen.images) == 1
        return reply | {"look": [{"box": corner}]} if looks else reply

    def is_right(self, line, number):
        """The confidence is that of a value which the second reading has borne out."""
        return (line["total"], line["total_confidence"], line["by"]) == (number + 100.5, 0.95, None)


class Unreliable(FakeProvider):
    def __init__(self, job, seed):
        super().__init__(self._reply, remember=False)
        self._job = job
        self.process = 0
        self.received = defaultdict(list)  # by question
        self._seed = seed
        self._recording = threading.Lock()

    def _reply(self, seen):
        number = int(re.search(r"Number (\d+)", seen.text)[1])
        prompt = "".join(part.get("text", "") for part in seen.body["messages"][0]["content"])
        prompt = RETRY_NOTE.split(prompt)[0]
        with self._recording:
            dice = random.Random(f"{self._seed} {number} {len(self.received[number])}")
            (name,) = dice.choices(list(FAULTS), [weight for weight, _ in FAULTS.values()])
            fault = name if dice.random() < FAULT_RATE else None
            self.received[number].append(Received(self.process, prompt, fault))
        time.sleep(dice.uniform(0, 0.2))
        if fault:
            return self.hang if FAULTS[fault][1] is HANG else FAULTS[fault][1]
        return self._job.reply(seen, number)


def run_until_it_ends(command, environment, model, kill_at):
    """Returns the numbers of the processes that were killed."""
    killed = set()
    while True:
        model.process += 1
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, **quiet) as process:
            started = model.count
            while kill_at and process.poll() is None and model.count < max(kill_at[0], started + 1):
                time.sleep(0.01)
            if kill_at and process.poll() is None:
                process.kill()
                kill_at.pop(0)
                killed.add(model.process)
            said = process.communicate()[1]
        assert "Traceback" not in said, said
        time.sleep(0.3)  # so that what it had sent is put down to it
        if model.process not in killed and "Stopped:" not in said:
            return killed


def repeats(received, killed):
    """Good replies that were asked for again: those in flight at a kill, and any others."""
    counts = Counter()
    for calls in received.values():
        for place, call in enumerate(calls):
            later = calls[place + 1 :]
            if call.fault is None and any(each.prompt == call.prompt for each in later):
                in_flight = call.process in killed and later[0].process != call.process
                counts["in flight at a kill" if in_flight else "otherwise"] += 1
    return {cause: counts[cause] for cause in ("in flight at a kill", "otherwise")}


def run(folder, job, kills, seed):
    for number in range(job.rows):
        job.draw(folder / f"{number}.png", number)
    rows = ({"image": f"{n}.png", "context": f"Number {n}."} for n in range(job.rows))
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = [*BDOG, "batch", folder / "rows.jsonl", "--out", folder / "answers.jsonl"]
    command += [*job.flags(folder), "--set", "timeout=5", "--concurrency", str(AT_ONCE)]
    kill_at = sorted(random.Random(seed).sample(range(1, 5 * job.rows), kills))
    with Unreliable(job, seed) as model:
        environment = clean_environment(BDOG_HOME=str(folder / "home"), **model.environment())
        killed = run_until_it_ends(command, environment, model, kill_at)
    lines = list(map(json.loads, (folder / "answers.jsonl").read_text().splitlines()))
    results = json.loads(bdog_process("list", "--json", env=environment).stdout)
    answered = [(n, line) for n, line in enumerate(lines) if line["status"] == "done"]
    calls = [call for calls in model.received.values() for call in calls]
    accepted = [[c["name"] for c in result["calls"] if c["accepted"]] for result in results]
    repeated = repeats(model.received, killed)
    good = sum(call.fault is None for call in calls)
    stored = {result["id"] for result in results}
    return {
        "seed": seed,
        "rows": len(lines),
        "debates_stored": len(results),
        "rows_without_a_debate": sum(line["debate_id"] not in stored for line in lines),
        "statuses": Counter(line["status"] for line in lines),
        "causes": Counter(result["error"]["kind"] for result in results if result["error"]),
        "wrong_answers": sum(not job.is_right(line, n) for n, line in answered),
        "looks": Counter(look["tool"] for result in results for look in result["looks"]),
        "looks_that_failed": sum(bool(look["error"]) for r in results for look in r["looks"]),
        "kills": len(killed),
        "runs_stopped_by_a_lasting_fault": model.process - len(killed) - 1,
        "calls_received": len(calls),
        "faults": Counter(call.fault for call in calls if call.fault),
        "calls_accepted": sum(map(len, accepted)),
        "calls_counted_twice": sum(len(names) - len(set(names)) for names in accepted),
        "calls_repeated": repeated,
        "good_replies_unaccounted_for": good - sum(map(len, accepted)) - sum(repeated.values()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, figures = parser.parse_args().seed, {}
    for name, job in {"forms": Forms(), "questions": Questions()}.items():
        with tempfile.TemporaryDirectory() as scratch:
            figures[name] = run(Path(scratch), job, 20, seed)
    keep("faults", figures)
