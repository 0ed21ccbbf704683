"""A tool that finds red beads and measures them, and a verifier that holds answers to that."""

import re

import numpy as np
from scipy import ndimage

PIXELS_OF_A_MILLIMETRE = 4  # from the scale bar in beads.png
SMALLEST = 8  # pixels across. Anything smaller is a speck


def find(picture):
    """Each finding is a text, and its box in fractions of the picture."""
    red, green, blue = np.asarray(picture.convert("RGB"), int).transpose(2, 0, 1)
    patches, _ = ndimage.label((red - green > 100) & (red - blue > 100))
    width, height = picture.size
    for down, across in ndimage.find_objects(patches):
        if (pixels := across.stop - across.start) >= SMALLEST:
            box = [
                across.start / width,
                down.start / height,
                across.stop / width,
                down.stop / height,
            ]
            yield f"red bead, {pixels / PIXELS_OF_A_MILLIMETRE:.1f} mm wide", box


def verify(statement):
    """True confirms an answer, a text objects to it, and None leaves it alone."""
    number = re.search(r"\d+(\.\d+)?", statement.value or "")
    if not (statement.is_an_answer and number and statement.findings.get("find")):
        return None
    widths = [float(each.text.split()[2]) for each in statement.findings["find"]]
    said, asked = float(number[0]), statement.question.lower()
    if "how many red beads" in asked:
        return said == len(widths) or f"The tool counts {len(widths)} red beads."
    if "widest red bead" in asked:
        return abs(said - max(widths)) <= 0.5 or f"The tool measures {max(widths):g} mm."
    return None
