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

# Only `adaptive` sets these, but any prompt may test them.
_UNSET = {"candidate": None, "relettered": False}


class Prompts:
    def __init__(self, sources: dict[str, str]) -> None:
        self.hash = hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()[:16]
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
    ours, theirs = _read(_BUILT_IN), _read(Path(folder))
    if not ours.keys() & theirs.keys():
        raise BdogError(f"{folder} replaces no prompt. Their names: {', '.join(sorted(ours))}.")
    return _compiled(tuple((ours | theirs).items()))


@lru_cache(maxsize=1)
def _built_in() -> Prompts:
    return Prompts(_read(_BUILT_IN))


@lru_cache(maxsize=8)
def _compiled(sources: tuple[tuple[str, str], ...]) -> Prompts:
    return Prompts(dict(sources))


def _read(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): read_text(path) for path in folder.rglob("*.txt")}
