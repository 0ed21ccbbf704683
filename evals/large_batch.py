"""What a batch costs before its first call with 100,000 files, and its memory with phone photos."""

import tempfile
from pathlib import Path

from PIL import Image, ImageFilter

from evals.measuring import keep, measure
from tests.fakes.provider import FakeProvider
from tests.support import BDOG, clean_environment, noise_png

FILES, PHOTOS, PHOTO_SIZE = 100_000, 20, (4032, 3024)


def batch(folder, model, *flags, until=None):
    command = [*BDOG, "batch", folder, "--question", "Why?", "--out", f"{folder}.csv", *flags]
    environment = clean_environment(BDOG_HOME=f"{folder}-home", **model.environment())
    return measure(command, environment, until)


def with_many_files(folder, model):
    folder.mkdir()
    picture = noise_png(8)
    for number in range(FILES):  # each ends differently, since repeated files would be asked once
        (folder / f"{number}.png").write_bytes(picture + b"%d" % number)
    ran = batch(folder, model, "--method", "direct", until=lambda: model.count)
    return {"processor_seconds": round(ran.cpu_seconds, 1), "peak_gb": ran.peak_gb}


def with_phone_photos(folder, model):
    folder.mkdir()
    upright = Image.Exif()
    upright[0x0112] = 6  # as a phone marks a photo that it took on its side
    for number in range(PHOTOS):
        small = Image.effect_noise((500, 375), 60 + number).filter(ImageFilter.SMOOTH)
        small.resize(PHOTO_SIZE).convert("RGB").save(
            folder / f"{number}.jpg", quality=95, exif=upright
        )
    return {
        "peak_gb_without_tools": batch(folder, model, "--set", "tools=none").peak_gb,
        "peak_gb_with_tools": batch(folder, model).peak_gb,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, FakeProvider(remember=False) as fake:
        many = with_many_files(Path(scratch, "files"), fake)
        keep(
            "large_batch",
            {"files": many, "photos": with_phone_photos(Path(scratch, "photos"), fake)},
        )
