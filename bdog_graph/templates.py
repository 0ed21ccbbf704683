"""The prompt files: ours, with any of the same name in the user's folder in their place."""

from __future__ import annotations

import hashlib
import json
from functools import lru_cache
from pathlib import Path

import jinja2

from bdog_graph.errors import BdogError
from bdog_graph.files import read_text

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package; a checkout, beside it.
_BUILT_IN = next(p for p in (_PACKAGE / "prompts", _PACKAGE.parent / "prompts") if p.is_dir())

# Only some callers set these, but any prompt may test them.
_UNSET: dict[str, object] = {
    "candidate": None,
    "relettered": False,
    "very_small": False,
    "form": {},
}
_FIRST_RELEASE = _PACKAGE / "first_prompts.json"


class Prompts:
    def __init__(self, theirs: dict[str, str]) -> None:
        self._sources = sources = _built_in_sources() | theirs
        self.hash = _hash(sources)
        self.replaced = {name.removesuffix(".txt") for name in theirs}
        # Stored batches and evaluations are found by this, so it depends on the user's files alone.
        # It is the hash that the first release gave them, together with that release's prompts.
        self.own_hash = _hash(json.loads(_FIRST_RELEASE.read_bytes()) | theirs)
        environment = jinja2.Environment(
            loader=jinja2.DictLoader(sources),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.globals.update(_UNSET)
        try:
            self._templates = {name: environment.get_template(name) for name in sources}
        except jinja2.TemplateSyntaxError as error:
            raise BdogError(f"Prompt {error.name}, line {error.lineno}: {error.message}") from None

    def mentions(self, name: str, word: str) -> bool:
        return word in self._sources[f"{name}.txt"]

    def render(self, name: str, **values: object) -> str:
        try:
            return self._templates[f"{name}.txt"].render(values).strip()
        except jinja2.TemplateError as error:
            raise BdogError(f"Prompt {name}.txt: {error.message}", "setup") from None


def load_prompts(folder: str | None = None) -> Prompts:
    if folder is None:
        return _built_in()
    if not Path(folder).is_dir():
        raise BdogError(f"The prompts folder {folder} does not exist.")
    ours, theirs = _built_in_sources(), _read(Path(folder))
    if not ours.keys() & theirs.keys():
        raise BdogError(f"{folder} replaces no prompt. Their names: {', '.join(sorted(ours))}.")
    return _compiled(tuple(theirs.items()))


@lru_cache(maxsize=1)
def _built_in() -> Prompts:
    return Prompts({})


@lru_cache(maxsize=1)
def _built_in_sources() -> dict[str, str]:
    return _read(_BUILT_IN)


def _hash(sources: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()[:16]


@lru_cache(maxsize=8)
def _compiled(sources: tuple[tuple[str, str], ...]) -> Prompts:
    return Prompts(dict(sources))


def _read(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): read_text(path) for path in folder.rglob("*.txt")}
