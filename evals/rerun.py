"""The processor time of running an unchanged batch again, beside another checkout's."""

import argparse
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evals.measuring import keep, measure
from tests.fakes.provider import FakeProvider
from tests.support import ROOT, clean_environment, write_pictures

ROWS, TURNS = 2000, 3


def seconds_of(checkout, home, pictures, model):
    variables = clean_environment(BDOG_HOME=home, PYTHONPATH=checkout, **model.environment())
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [
        sys.executable,
        "-P",
        "-m",
        "bdog_graph.apps.cli",
        "batch",
        pictures,
        "--method",
        "direct",
    ]
    command += ["--question", "Which?", "--out", f"{home}.csv"]
    return measure(command, variables).cpu_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="a checkout of the version to compare with")
    other = parser.parse_args().other
    with tempfile.TemporaryDirectory() as scratch, FakeProvider(remember=False) as fake:
        folder = write_pictures(Path(scratch, "pictures"), ROWS)
        sides = [
            (str(ROOT), f"{scratch}/ours", folder, fake),
            (other, f"{scratch}/other", folder, fake),
        ]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda side: seconds_of(*side), sides))
        turns = [[seconds_of(*side) for side in sides] for _ in range(TURNS)]
        assert fake.count == 2 * ROWS
    keep(
        "rerun",
        {
            "rows": ROWS,
            "seconds": round(statistics.median(ours for ours, _ in turns), 1),
            "ratio": round(statistics.median(ours / theirs for ours, theirs in turns), 2),
        },
    )
