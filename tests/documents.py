"""PDFs that are written by hand, since Pillow's have no text of their own."""

import io

from PIL import Image


def pdf_of(*pages, rotate=0, trailer="", font_map=""):
    """Each page is its drawing commands, as `text` gives them, or those compressed to bytes."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    mapped = f"/ToUnicode {4 + 2 * len(pages)} 0 R" if font_map else ""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {mapped} >>",
    ]
    for number, commands in enumerate(pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Rotate {rotate} "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {5 + 2 * number} 0 R >>",
            _stream(commands),
        ]
    objects += [_stream(font_map)] if font_map else []
    body, places = "%PDF-1.4\n", []
    for number, each in enumerate(objects, 1):
        places.append(len(body))
        body += f"{number} 0 obj\n{each}\nendobj\n"
    table = "".join(f"{place:010} 00000 n \n" for place in places)
    size = len(objects) + 1
    return (
        f"{body}xref\n0 {size}\n0000000000 65535 f \n{table}"
        f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF"
    ).encode("latin-1")


def _stream(content):
    is_packed = isinstance(content, bytes)
    data, packing = (
        (content.decode("latin-1"), "/Filter /FlateDecode") if is_packed else (content, "")
    )
    return f"<< /Length {len(data)} {packing} >>\nstream\n{data}\nendstream"


def text(words, left=60, down=100, grey=0):
    return f"BT {grey} g /F 20 Tf {left} {800 - down} Td ({words}) Tj ET\n"


def tiff_of(*colours, **options):
    first, *rest = (Image.new("RGB", (60, 40), colour) for colour in colours)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=rest, **options)
    return file.getvalue()
