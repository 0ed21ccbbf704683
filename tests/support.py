"""What several test files need."""

import base64
import io
import os
import random
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).parent.parent
BDOG = [sys.executable, "-m", "bdog_graph.apps.cli"]
SMALLEST_MODEL = "local:HuggingFaceTB/SmolVLM-256M-Instruct"
USERS_VARIABLES = (
    "BDOG_",
    "OPENAI_",
    "OLLAMA_",
    "GOOGLE_",
    "GEMINI_",
    "ANTHROPIC_",
    "LANGSMITH_",
    "LANGCHAIN_",
)


slow = pytest.mark.slow


def needs(*modules):
    """Skips a test on a machine that lacks one of these, but never in CI."""
    missing = [module for module in modules if not find_spec(module)]
    return pytest.mark.skipif(
        bool(missing) and not os.environ.get("CI"), reason=f"needs {missing}", modules=modules
    )


def bdog_process(*arguments, **options):
    command = [*BDOG, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return value


def noise_png(side=820, seed=0):
    """About 2 MB that no compression shrinks."""
    buffer = io.BytesIO()
    Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side**2)).save(
        buffer, "PNG"
    )
    return buffer.getvalue()


def write_pictures(folder, count, side=16):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.png").write_bytes(noise_png(side, number))
    return folder


def printed_page(path, lines, size=(640, 400), points=28):
    """`lines` holds each text by its top left corner, in pixels."""
    page = Image.new("RGB", size, "white")
    for corner, text in lines.items():
        ImageDraw.Draw(page).text(corner, text, "black", ImageFont.load_default(points))
    page.save(path)
    return path


def data_url(png):
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def clean_environment(**added):
    return {k: v for k, v in os.environ.items() if not k.startswith(USERS_VARIABLES)} | added
