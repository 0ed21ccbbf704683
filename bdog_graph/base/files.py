"""Reading and writing a user's files, with errors that name them."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_FILE_LENGTH

T = TypeVar("T")
ENCODING = "utf-8-sig"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BdogError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        advice = 'Save it as UTF-8 (in Excel, "CSV UTF-8").'
        raise BdogError(f"Cannot read {path}: it is not UTF-8 text. {advice}") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BdogError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only when it is whole."""
    path = path.resolve()  # so that a link stays a link
    draft = path.with_name(f".{path.name}.part")
    try:
        if path.exists():  # before anything is in the draft, in case the file is private
            draft.touch()
            shutil.copymode(path, draft)
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path, limit: int = MAX_FILE_LENGTH) -> str:
    with reading(path), path.open(encoding=ENCODING) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise BdogError(f"Cannot read {path}: it has over {limit:,} characters.")
    return text


def parse_file(path: Path, parse: Callable[[str], T], limit: int = MAX_FILE_LENGTH) -> T:
    text = read_text(path, limit)
    try:
        return parse(text)
    except BdogError as error:
        raise BdogError(f"{path}: {error}") from None


def parse_json(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BdogError(f"it is not JSON ({error}).") from None
    if not isinstance(parsed, dict):
        raise BdogError("it is not a JSON object.")
    return parsed


@contextmanager
def storage_errors(folder: Path, kinds: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        # On a full disk the store's clean-up fails too, and would hide the cause.
        cause = error.__context__ if isinstance(error.__context__, kinds) else error
        raise BdogError(f"Cannot keep debates in {folder}: {cause}.", "storage") from None
