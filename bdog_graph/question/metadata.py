"""A JPEG without its camera, place, comments and attachments. Its pixels are not touched."""

from __future__ import annotations

import re

from PIL import ExifTags, Image

# Inside compressed data, FF is followed only by 00 or by a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START, _END = b"\xff\xd8", b"\xff\xd9"
_NOTES = (*range(0xE0, 0xF0), 0xFE)  # the markers of segments that are not the picture
_ABOUT_COLOUR = (b"ICC_PROFILE\0", b"Adobe")


def bare_jpeg(file: bytes, orientation: int) -> bytes:
    upright = Image.Exif()
    upright[ExifTags.Base.Orientation] = orientation
    tags = upright.tobytes()
    parts, position = [_START, b"\xff\xe1", (len(tags) + 2).to_bytes(2), tags], len(_START)
    while (marker := _MARKER.search(file, position)) and marker[0] != _END:
        end = marker.end() + max(2, int.from_bytes(file[marker.end() : marker.end() + 2]))
        is_a_note = marker[0][1] in _NOTES and not file.startswith(_ABOUT_COLOUR, marker.end() + 2)
        parts.append(file[position : marker.start() if is_a_note else end])
        position = end
    # Whatever follows the end, such as a second picture or a film, is left out.
    return b"".join([*parts, file[position : marker.start() if marker else None], _END])
