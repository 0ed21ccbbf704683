"""The prompt files: ours, with any of the same name in the user's folder in their place."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

import jinja2
import jinja2.meta

from bdog_graph.base.files import read_text
from bdog_graph.errors import BdogError

_PACKAGE = Path(__file__).parent.parent
# A wheel holds them inside the package; a checkout, beside it.
_BUILT_IN = next(p for p in (_PACKAGE / "prompts", _PACKAGE.parent / "prompts") if p.is_dir())

_OF_THE_DEBATE = {"blueprint", "proponent", "opponent", "moderator", "edits", "graph"}
# The values that only some features supply, as they are when none does. Nothing supplies the first
# two any more, but users' copies of earlier prompts test them.
_UNSET: dict[str, object] = {
    **dict.fromkeys(("candidate", "relettered", "pointing")),
    **dict.fromkeys(("shared", "witnessed", "very_small", "has_looked"), False),
    **dict.fromkeys(("is_abridged", "is_a_part", "leaves_tables", "has_closed_fields"), False),
    **dict.fromkeys(("draws", "names_a_rival", "measures", "enlarged_from"), False),
    "measurements": (),
    **{name: {} for name in ("form", "tables", "rows")},
    **dict.fromkeys(("tables_read", "settled", "guidance", "mentions", "tool_results"), ()),
    **dict.fromkeys(("looks_left", "calls_left", "programs_left"), 0),
}


class Prompts:
    def __init__(self, theirs: dict[str, str]) -> None:
        sources = _built_in_sources() | theirs
        self.theirs = theirs
        self.hash = hashlib.sha256(json.dumps(sources, sort_keys=True).encode()).hexdigest()[:16]
        self._environment = environment = jinja2.Environment(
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

    @property
    def rewrites_the_debate(self) -> bool:
        """Whether the user has replaced a prompt that asks for a graph, an edit or a ruling."""
        names = (name.removesuffix(".txt") for name in self.theirs)
        return any(name in _OF_THE_DEBATE or name.startswith("personas/") for name in names)

    def require_all_used(self) -> None:
        """A file that nothing reads would be ignored, while its author believed it at work."""
        parsed = map(self._environment.parse, self.theirs.values())
        included = {name for each in parsed for name in jinja2.meta.find_referenced_templates(each)}
        unused = self.theirs.keys() - _built_in_sources().keys() - included
        if unused and None not in included:  # None stands for a name that is put together
            raise BdogError(
                f"The prompt file {min(unused)} is not used. Remove it, or give it one of these "
                f"names: {', '.join(sorted(_built_in_sources()))}."
            )

    def render(self, name: str, **values: object) -> str:
        try:
            return self._templates[f"{name}.txt"].render(values).strip()
        except jinja2.TemplateError as error:
            raise BdogError(f"Prompt {name}.txt: {error.message}", "setup") from None


def load_prompts(folder: str | None = None) -> Prompts:
    if folder is None:
        return _compiled(())
    if not Path(folder).is_dir():
        raise BdogError(f"The prompts folder {folder} does not exist.")
    ours, theirs = _built_in_sources(), _read(Path(folder))
    if not ours.keys() & theirs.keys():
        raise BdogError(f"{folder} replaces no prompt. Their names: {', '.join(sorted(ours))}.")
    return _compiled(tuple(theirs.items()))


@lru_cache(maxsize=1)
def _built_in_sources() -> dict[str, str]:
    return _read(_BUILT_IN)


@lru_cache(maxsize=8)
def _compiled(sources: tuple[tuple[str, str], ...]) -> Prompts:
    return Prompts(dict(sources))


def _read(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): read_text(path) for path in folder.rglob("*.txt")}
