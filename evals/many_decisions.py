"""The time that a file takes with 10,000 decisions stored, against 100, on a loopback model."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from bdog_graph import ask
from evals.measuring import keep, measure
from tests.fakes.believer import believing
from tests.fakes.provider import FakeProvider
from tests.precedents.bills import FORM, bill, values, write_labels
from tests.support import BDOG, clean_environment, noise_png

LEARNED_FROM = 100  # files. Older decisions are only stored, so those files are tiny pictures


def home_with(root, files):
    (folder := root / str(files) / "files").mkdir(parents=True)
    for number in range(files):
        is_learned = number >= files - LEARNED_FROM
        content = bill(number % 100) if is_learned else noise_png(8, number)
        (folder / f"{number}.pdf").write_bytes(content)
    own = {f"of_{number}": values(number % 100) for number in range(files)}
    labels, home = write_labels(folder.with_name("labels.csv"), range(files), **own), folder.parent
    command = [*BDOG, "learn", folder, "--form", root / "form.yaml", "--gold", labels]
    return home, measure(command, clean_environment(BDOG_HOME=str(home))).cpu_seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, FakeProvider() as provider:
        (form := Path(folder, "form.yaml")).write_text(FORM)
        homes = {5 * files: home_with(Path(folder), files) for files in (20, 2000)}
        os.environ.update(provider.environment())
        seconds = {count: [] for count in homes}
        # No file is asked twice, or the second home would find our in-memory caches warm.
        numbers = iter(range(200, 242))
        for _ in range(21):
            for count, (home, _) in homes.items():
                provider.default = believing(values(number := next(numbers)))
                os.environ["BDOG_HOME"], started = str(home), time.process_time()
                result = ask(image=bill(number), form=form, method="adaptive")
                seconds[count].append(time.process_time() - started)
                assert any(each.kind == "precedent" for each in result.fields["total"].witnesses)
    ratios = [many / few for few, many in zip(*seconds.values(), strict=True)]
    keep(
        "many_decisions",
        {
            "seconds_a_file": {n: round(statistics.median(e[1:]), 3) for n, e in seconds.items()},
            "median_ratio": round(statistics.median(ratios[1:]), 2),
            "seconds_to_learn": {count: spent for count, (_, spent) in homes.items()},
        },
    )
