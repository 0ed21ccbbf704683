"""What came back from a model: whether it is whole, its JSON, and what it cost."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import json_repair
from langchain_core.messages import AIMessage
from pydantic_core import from_json

from bdog_graph.base.result import Call
from bdog_graph.base.settings import OBJECT
from bdog_graph.base.values.reading import without_thinking
from bdog_graph.blueprint.parts import one_line
from bdog_graph.limits import MAX_FILE_LENGTH
from bdog_graph.models.budget import price_of
from bdog_graph.models.providers import split_spec

_FRAMING_TOKENS = 16
_LONGEST_CAUSE = 400
_LOOP_TAIL = 200  # characters that must have come before
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")


class UnreadableError(Exception):
    """A reply that cannot be used. The model is told why, and asked again."""


@dataclass(frozen=True)
class Reply:
    message: AIMessage

    @property
    def text(self) -> str:
        return without_thinking(self.message.text)

    @property
    def cut_short(self) -> bool:
        return self._finish in ("length", "max_tokens")

    @property
    def has_filled_the_context(self) -> bool:
        """More room for the reply would not help."""
        return self._stop_reason == "model_context_window_exceeded"

    @property
    def is_void(self) -> bool:
        """Anthropic says to discard such a reply, however well it reads."""
        return self._stop_reason == "schema_enforcement_failed"

    @property
    def ran_on(self) -> bool:
        """It was to be a few words, and was stopped after many."""
        return self._finish == "long"

    @property
    def refusal(self) -> str | None:
        metadata = self.message.response_metadata
        if blocked := (metadata.get("prompt_feedback") or {}).get("block_reason"):
            return f"the prompt was blocked: {getattr(blocked, 'name', blocked)}"
        if self._finish in ("refusal", "content_filter"):
            details = metadata.get("stop_details") or {}
            ratings = (
                e.get("category") for e in metadata.get("safety_ratings") or () if e.get("blocked")
            )
            causes = [details.get("category"), details.get("explanation"), *ratings]
            causes += [
                metadata.get("finish_message"),
                self.message.additional_kwargs.get("refusal"),
            ]
            stated = "; ".join(str(getattr(each, "name", each)) for each in causes if each)
            ending = metadata.get("finish_reason") or self._finish
            return one_line(str(stated or self.text or ending))[:_LONGEST_CAUSE]
        return None

    @property
    def _stop_reason(self) -> object:
        """Anthropic's own, of which LangChain's common name loses the detail."""
        return self.message.response_metadata.get("stop_reason")

    @property
    def _finish(self) -> str:
        metadata = self.message.response_metadata
        names = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
        return next((str(metadata[name]).lower() for name in names if metadata.get(name)), "")

    def as_phrase(self) -> Reply:
        """A server's few plain words, in the shape in which the embedded model gives them."""
        metadata = self.message.response_metadata
        tokens = (metadata.get("logprobs") or {}).get("content") or []
        said = self.text.strip().partition("\n")[0].removesuffix(".")
        ending = "long" if self.cut_short and "\n" not in self.text.strip() else "stop"
        likelihoods = [sum(each["logprob"] for each in tokens)]  # without them, a plain vote
        return self._with({"answer": said}, ending, likelihoods=likelihoods)

    def salvaged(self) -> Reply | None:
        """What a reply had said before it began to repeat itself. None if it did not repeat, since
        it then had more to say. An answer that was not finished is never kept."""
        text = self.message.text
        if not (_ends_in_a_loop(text) and "{" in self.text):
            return None
        with suppress(ValueError):
            return self._with(json.JSONDecoder().raw_decode(text, text.find("{"))[0], "stop")
        try:
            data = from_json(self.text[self.text.find("{") :], allow_partial=True)
            name, last = data.popitem()
        except (ValueError, KeyError):
            return None
        if isinstance(last, str):  # the parser leaves out a string that has no end
            data[name] = last
        elif isinstance(last, list) and name != "answer":
            data[name] = [*{json.dumps(each): each for each in last[:-1]}.values()]
        return self._with(data, "stop")

    def _with(self, data: object, ending: str, **more: object) -> Reply:
        metadata = self.message.response_metadata | more | {"normalized_finish_reason": ending}
        changes = {"content": json.dumps(data), "response_metadata": metadata}
        return Reply(self.message.model_copy(update=changes))

    def json(self, *expected: str) -> dict[str, Any]:
        """The reply's JSON object, which must have at least one of the `expected` fields."""
        text = self.text
        body = text[text.find("{") : text.rfind("}") + 1]
        if not body or len(body) > MAX_FILE_LENGTH:
            if self.message.text.strip() and not text:
                raise UnreadableError("it held only thinking, and no reply after that")
            raise UnreadableError("it held no JSON object" if text else "it was empty")
        try:
            # JSON can spell half of an emoji, which could not be stored. It becomes a "?".
            spelled = json.dumps(_parse(body, whole=text), ensure_ascii=False)
            data = json.loads(spelled.encode(errors="replace"))
        except (ValueError, RecursionError):
            raise UnreadableError("its JSON was broken or unfinished") from None
        if not isinstance(data, dict) or not data.keys() & set(expected):
            raise UnreadableError(f"its JSON had none of the fields {', '.join(expected)}")
        return data

    def probabilities(self, letters: Sequence[str]) -> dict[str, float] | None:
        """Each letter's probability at the place where the reply last gave one."""
        positions = (self.message.response_metadata.get("logprobs") or {}).get("content") or []
        if self._thought_first:
            return None
        for position in reversed(positions):
            if _bare(position["token"]) in letters:
                weights = dict.fromkeys(letters, 0.0)
                for alternative in position.get("top_logprobs") or []:
                    if (letter := _bare(alternative["token"])) in weights:
                        weights[letter] += math.exp(alternative["logprob"])
                total = sum(weights.values())
                if not weights[_bare(position["token"])]:
                    return None  # a list without the chosen letter says nothing about it
                return {k: round(w / total, 6) for k, w in weights.items()}
        return None

    @property
    def likelihoods(self) -> list[float]:
        """As logarithms: of a phrase, or of each reply that the model was made to recite."""
        return list(self.message.response_metadata["likelihoods"])

    @property
    def _thought_first(self) -> bool:
        """Not every server counts thinking apart, but all count it among the tokens written."""
        usage = self.message.usage_metadata
        return usage is not None and usage["output_tokens"] > len(self.text) + _FRAMING_TOKENS

    def as_record(self) -> dict[str, Any]:
        """All that is ever read from a whole reply, as JSON. `from_record` reverses this."""
        metadata = self.message.response_metadata
        positions = (metadata.get("logprobs") or {}).get("content") or []
        letters = [each for each in positions if re.fullmatch("[A-Z]", _bare(each["token"]))]
        return {
            "content": str(self.message.text),
            "usage_metadata": self.message.usage_metadata,
            "response_metadata": {
                "logprobs": {"content": letters},
                "finish_reason": self._finish,
                "likelihoods": metadata.get("likelihoods", []),
            },
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Reply:
        return cls(AIMessage(**record))

    def as_call(self, name: str, spec: str, seconds: float) -> Call:
        usage = self.message.usage_metadata
        return Call(
            name=name,
            model=spec,
            input_tokens=usage["input_tokens"] if usage else 0,
            output_tokens=usage["output_tokens"] if usage else 0,
            cost=self._cost(spec),
            seconds=round(seconds, 3),
        )

    def _cost(self, spec: str) -> float | None:
        usage, metadata = self.message.usage_metadata, self.message.response_metadata
        if split_spec(spec)[0] == OBJECT:
            spec = f"{metadata.get('model_provider', '')}:{metadata.get('model_name', '')}"
        if usage is None:
            return None
        cached: dict[str, Any] = dict(usage.get("input_token_details", {}))
        written = sum(cached.get(name) or 0 for name in _CACHE_WRITES)
        read = cached.get("cache_read") or 0
        return price_of(spec, usage["input_tokens"], usage["output_tokens"], read, written)


def _ends_in_a_loop(text: str) -> bool:
    """Whether the same stretch of text fills the end, four times or more."""
    tail = text[-_LOOP_TAIL:]
    before = text.rfind(tail, 0, len(text) - 1)
    period = len(text) - len(tail) - before
    return before >= 0 and text.endswith(text[-period:] * 4)


def _parse(body: str, whole: str) -> object:
    try:
        return json.loads(body)
    except ValueError:
        # Repairing a reply that stops midway would turn lost objections into agreement.
        if any(whole.count(left) != whole.count(right) for left, right in ("{}", "[]")):
            raise
        return json_repair.loads(body)


def _bare(token: str) -> str:
    return re.sub(r'[\s"}.():]', "", token)
