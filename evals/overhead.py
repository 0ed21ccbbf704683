"""Our own processor time against a loopback model that answers at once, beside another checkout's.

Each figure is the median ratio of several turns, in which the two checkouts alternate.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from evals.measuring import keep, measure
from tests.fakes.provider import FakeProvider
from tests.support import ROOT, clean_environment, write_pictures

DEBATES = 200
ASKING = """
import sys, time
from bdog_graph import ask
ask("Which?", sys.argv[1], ["x", "y"])
started = time.process_time()
for _ in range(100):
    assert ask("Which?", sys.argv[1], ["x", "y"]).status == "done"
print(time.process_time() - started)
"""


def turn(checkout, pictures, model):
    with tempfile.TemporaryDirectory() as home:
        variables = clean_environment(BDOG_HOME=home, PYTHONPATH=checkout, **model.environment())
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        python = [sys.executable, "-P"]  # so that the working folder's package is not the one run
        bdog, paper = [*python, "-m", "bdog_graph.apps.cli"], ["--set", "tools=none"]
        picture = ROOT / "examples/house.png"
        batch = [*bdog, "batch", pictures, "--question", "Which?", "--out", f"{home}/sheet.csv"]
        commands = {
            "bdog ask": [*bdog, "ask", "Which?", "--image", picture, *paper],
            f"bdog batch of {DEBATES}": [*batch, *paper],
            "bdog list": [*bdog, "list"],
        }
        seconds = {name: measure(each, variables).cpu_seconds for name, each in commands.items()}
        warm = measure([*python, "-c", ASKING, picture], variables).output
    return seconds | {"100 more of ask() in a warm process": round(float(warm), 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="a checkout of the version to compare with")
    parser.add_argument("--turns", type=int, default=5)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, FakeProvider(remember=False) as fake:
        folder = write_pictures(Path(scratch, "pictures"), DEBATES, 64)
        for checkout in (str(ROOT), given.other):  # once unmeasured, to write that bytecode
            turn(checkout, write_pictures(Path(tempfile.mkdtemp(dir=scratch), "one"), 1), fake)
        turns = [
            (turn(str(ROOT), folder, fake), turn(given.other, folder, fake))
            for _ in range(given.turns)
        ]
    figures = {
        name: {
            "seconds": round(statistics.median(ours[name] for ours, _ in turns), 1),
            "ratio": round(statistics.median(ours[name] / other[name] for ours, other in turns), 2),
        }
        for name in turns[0][0]
    }
    keep("overhead", figures)
