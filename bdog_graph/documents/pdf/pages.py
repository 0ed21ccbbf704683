"""Drawing a PDF in a process of its own, so that a heavy or damaged file can be stopped."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from bdog_graph.documents.images import Picture, Wanted
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_PAGE_SECONDS, MAX_PDF_MEMORY, MAX_PDF_SECONDS

_REUSE_MEMORY = {"PILLOW_BLOCKS_MAX": "6"}  # every page takes pictures of the same sizes
_processes = threading.Semaphore(2)  # however many files a server is sent at once


def pdf_pages(data: bytes, name: str, wanted: Wanted) -> Iterator[Picture]:
    too_heavy = BdogError(
        f"Cannot use {name}: the PDF is too heavy to draw, or damaged. A page may take "
        f"{MAX_PAGE_SECONDS} seconds and {MAX_PDF_MEMORY / 10**9:g} GB of memory, and a file "
        f"{MAX_PDF_SECONDS} seconds. Save its pages as pictures."
    )
    asked = json.dumps([name, wanted.pages.start, wanted.pages.stop, wanted.most])
    # While another thread imports OpenCV, that package's own folder is on the path for a moment.
    # Its modules, such as `typing`, would hide the standard ones.
    folders = (each for each in sys.path if each and not Path(each, "__init__.py").exists())
    import_path = {"PYTHONPATH": os.pathsep.join(folders)}
    with tempfile.TemporaryFile() as output:
        try:
            with _processes:
                drawn = subprocess.run(
                    # With -P, nothing is imported from the folder that the user happens to be in.
                    [sys.executable, "-P", "-m", "bdog_graph.documents.pdf.process", asked],
                    input=data,
                    check=False,
                    start_new_session=True,  # or Ctrl-C would end it, and the PDF would be blamed
                    stdout=output,
                    stderr=subprocess.PIPE,
                    timeout=MAX_PDF_SECONDS,
                    env=os.environ | import_path | _REUSE_MEMORY,
                )
        except subprocess.TimeoutExpired:
            raise too_heavy from None
        if drawn.returncode:
            last_line = drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if drawn.returncode == 1 and "MemoryError" not in last_line:  # an error in Python
                raise BdogError(f"Cannot use {name}: the PDF could not be drawn ({last_line}).")
            raise too_heavy
        output.seek(0)
        yield from map(_page_in, output)


def _page_in(line: bytes) -> Picture:
    page = json.loads(line)
    if "refusal" in page:
        raise BdogError(page["refusal"])
    return Picture(**page)
