"""The default embedded model on real PDFs, on one thread: its memory, and its processor time
against another checkout's. That one is given only the first few files, since it is slow."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from evals.measuring import keep, measure
from tests.support import BDOG, ROOT, clean_environment


def batch(checkout, files, form):
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        for file in files:
            shutil.copy(file, folder)
        out = Path(scratch, "out.jsonl")
        environment = clean_environment(
            OMP_NUM_THREADS="1", BDOG_HOME=scratch, PYTHONPATH=str(checkout)
        )
        ran = measure(
            [BDOG[0], "-P", *BDOG[1:], "batch", folder, "--form", form, "--out", out], environment
        )
        rows = list(map(json.loads, out.read_text().splitlines()))
    assert {row["status"] for row in rows} == {"done"}
    figures = {"files": len(files), "processor_seconds": ran.cpu_seconds, "peak_gb": ran.peak_gb}
    print(figures, rows, flush=True)
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout")
    parser.add_argument("folder", type=Path)
    parser.add_argument("form", type=Path)
    parser.add_argument("--compared", type=int, default=2, help="files that both are given")
    parser.add_argument("--files", type=int, default=8, help="in the batch whose memory counts")
    given = parser.parse_args()
    pdfs = sorted(given.folder.glob("*.pdf"))
    keep(
        "embedded_documents",
        {
            "ours": batch(ROOT, pdfs[: given.compared], given.form),
            "the other": batch(given.other, pdfs[: given.compared], given.form),
            "a batch": batch(ROOT, pdfs[: given.files], given.form),
        },
    )
