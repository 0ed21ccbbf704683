"""A tool of one's own: it finds the box around all that is purple in a picture."""

from PIL import ImageChops


def find(picture):
    hue, saturation, _ = picture.convert("HSV").split()
    is_purple = hue.point(lambda level: 255 * (180 <= level <= 210))
    is_vivid = saturation.point(lambda level: 255 * (level > 100))
    if box := ImageChops.multiply(is_purple, is_vivid).getbbox():
        yield "purple", [side / size for side, size in zip(box, picture.size * 2, strict=True)]
