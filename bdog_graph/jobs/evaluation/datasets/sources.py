"""Finding a data set's records: a file, a folder of parquet, ScienceQA's folder, or a hub name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.jobs.spreadsheets.reading import HeaderRule, Record, read_table
from bdog_graph.limits import MAX_ROW_LENGTH

# By name: the repository, and the files of each split, the default first.
_HUB = {
    "scienceqa": ("derek-thomas/ScienceQA", {"test": "data/test-*", "dev": "data/validation-*"}),
    "mmbench": ("lmms-lab/MMBench", {"dev": "en/dev-*"}),
}


@dataclass(frozen=True)
class Source:
    records: Callable[[HeaderRule], Iterator[Record]]
    folder: Path  # that image paths are relative to
    images_only: bool = False


def find_source(name: str, split: str | None = None) -> Source:
    path = Path(os.path.expanduser(name))
    problems = path if path.name == "problems.json" else path / "problems.json"
    if problems.is_file():
        return Source(
            lambda _: _scienceqa(problems, split or "test"), problems.parent, images_only=True
        )
    if path.is_dir() and (files := sorted(path.rglob(f"{split or ''}*.parquet"))):
        if len({file.name.split("-")[0] for file in files}) > 1:
            raise BdogError(f"{path} holds several splits. Choose one with --split.")
        return _of_files(files, path)
    if name in _HUB:
        return _from_hub(name, split)
    if path.is_dir():
        raise BdogError(f"{path} holds neither problems.json nor {split or ''}*.parquet files.")
    if split is not None:
        raise BdogError("--split is for a folder or a hub name, not for one file.")
    return _of_files([path], path.parent)


def _of_files(files: list[Path], folder: Path, *, images_only: bool = False) -> Source:
    def records(header: HeaderRule) -> Iterator[Record]:
        return chain.from_iterable(read_table(file, header) for file in files)

    return Source(records, folder, images_only)


def _from_hub(name: str, split: str | None) -> Source:
    repository, splits = _HUB[name]
    pattern = splits.get(split or next(iter(splits)))
    if pattern is None:
        raise BdogError(f"The splits of {name} are: {', '.join(splits)}.")
    if not find_spec("huggingface_hub"):
        raise missing_extra("eval", "Downloading a data set")
    from huggingface_hub import snapshot_download

    try:
        folder = Path(
            str(snapshot_download(repository, repo_type="dataset", allow_patterns=pattern))
        )
    except Exception as error:
        cause = str(error).strip().split("\n")[0]
        raise BdogError(
            f"Cannot download {repository} from Hugging Face: {cause}", "setup"
        ) from None
    return _of_files(sorted(folder.glob(pattern)), folder, images_only=name == "scienceqa")


def _scienceqa(path: Path, split: str) -> Iterator[Record]:
    split = "val" if split == "dev" else split
    problems = parse_file(path, parse_json, MAX_ROW_LENGTH)
    splits_file = path.with_name("pid_splits.json")
    splits = parse_file(splits_file, parse_json, MAX_ROW_LENGTH) if splits_file.exists() else {}
    try:
        ids = splits.get(split) or [pid for pid, row in problems.items() if row["split"] == split]
        for pid in ids:
            row = problems[pid]
            # The project's download has images/test/5/; its archives unpack to test/5/.
            under = "images/" if (path.parent / "images").is_dir() else ""
            image = row["image"] and f"{under}{row['split']}/{pid}/{row['image']}"
            yield Record(f"{path}, question {pid}", {**row, "id": pid, "image": image}, typed=True)
    except (KeyError, TypeError) as error:
        raise BdogError(f"{path} is not in ScienceQA's layout: it lacks {error}.") from None
