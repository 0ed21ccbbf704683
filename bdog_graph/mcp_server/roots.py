"""The folders whose files a caller may name."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from bdog_graph.errors import BdogError
from bdog_graph.files import parse_file
from bdog_graph.question.form import Form, form_in


class Roots:
    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = [each.expanduser().resolve() for each in folders or [Path()]]
        if missing := [each for each in self.folders if not each.is_dir()]:
            raise BdogError(f"{missing[0]} is not a folder.")

    def file(self, name: str) -> Path:
        """Links are followed first. Of a path outside, not even its existence is told."""
        name = url2pathname(urlsplit(name).path) if name.startswith("file:///") else name
        paths = [Path(os.path.realpath(e / name)) for e in self.folders if "\0" not in name]
        inside = [path for path in paths if any(map(path.is_relative_to, self.folders))]
        if found := next(filter(os.path.isfile, inside), None):
            return found
        raise BdogError(
            f"There is no file '{name[:200]}' under {' or '.join(map(str, self.folders))}."
        )

    def images(self, given: str | list[str]) -> list[Path | str]:
        names = [given] if isinstance(given, str) else given
        return [each if each.startswith("data:") else self.file(each) for each in names]

    def form(self, given: str | Mapping[str, object]) -> Form:
        is_a_name = isinstance(given, str) and given.lower().endswith((".yaml", ".yml", ".json"))
        return parse_file(self.file(str(given)), form_in) if is_a_name else form_in(given)
