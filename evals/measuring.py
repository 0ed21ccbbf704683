"""Running a command for its time and memory, and keeping what a benchmark found."""

import json
import os
import platform
import signal
import subprocess
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from tests.support import wait_for

RESULTS = Path(__file__).with_name("results")


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    output: str


def measure(command, environment, until=None):
    """With `until`, the command is killed as soon as that function returns true."""
    started = time.monotonic()
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, text=True) as process:
        if until:
            wait_for(until, 600)
            os.kill(process.pid, signal.SIGKILL)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status and not until:
        raise SystemExit(f"{' '.join(arguments)} failed")
    peak = usage.ru_maxrss * (1 if platform.system() == "Darwin" else 1024) / 1e9
    cpu = usage.ru_utime + usage.ru_stime
    return Measured(round(time.monotonic() - started, 2), round(cpu, 2), round(peak, 3), output)


def keep(name, figures):
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    text = json.dumps({"date": str(date.today()), "machine": machine, **figures}, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
