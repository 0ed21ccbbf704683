"""Choosing one reply's tokens: the schema's grammar, sampling, and when to stop."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import llguidance
import llguidance.hf
import torch

from bdog_graph.models.profiles import TILE
from bdog_graph.models.request import BRIEF_TOKENS, Schema

_ALTERNATIVES = 30  # enough for every option letter
# A very small model's letter is more often right, and better calibrated, after this than in JSON.
_LEAD_IN = " Answer: "
_RECITED_TOKENS = 48
# Fixed separators leave no whitespace to loop on, and make the JSON around values forced.
_JSON_STYLE: Any = {
    "item_separator": ", ",
    "key_separator": ": ",
    "whitespace_flexible": False,
}


@dataclass(frozen=True)
class Options:
    schema: Schema | None = None
    letters: list[str] | None = None  # in place of a schema: the reply is one of these
    briefly: bool = False  # in place of a schema: the reply is a few words, on one line
    max_tokens: int = 512
    temperature: float = 0.0
    seed: int | None = None
    recite: str | None = None  # a reply to score, in place of the model's own
    image_edge: int = TILE


class Vocabulary:
    """What every reply of one model shares."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        ends = model.generation_config.eos_token_id or tokenizer.eos_token_id
        self.ends: list[int] = [ends] if isinstance(ends, int) else list(ends)
        size = max(model.config.get_text_config().vocab_size, len(tokenizer))
        self.guide = llguidance.hf.from_tokenizer(tokenizer, n_vocab=size, eos_token=self.ends)


class Decoder:
    """Given the logits at each position, builds one reply."""

    def __init__(self, vocabulary: Vocabulary, options: Options) -> None:
        self._vocabulary = vocabulary
        self._options = options
        self._random = torch.Generator()
        if options.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(options.seed)

        grammar = _grammar(options)
        self._matcher = (
            llguidance.LLMatcher(vocabulary.guide, grammar, log_level=0) if grammar else None
        )
        self._planned: list[int] = []
        self.max_tokens = options.max_tokens
        self.tokens: list[int] = []
        self.logprobs: list[dict[str, Any]] = []
        self.finish_reason: str | None = None
        self.failure: Exception | None = None

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """Records an error as this reply's failure, so that the other replies go on."""
        try:
            yield
        except Exception as error:
            self.failure = error

    @property
    def text(self) -> str:
        text = self._vocabulary.guide.decode_str(self.tokens)
        if self._options.briefly:
            return json.dumps({"answer": text.strip().removesuffix(".")})
        if self._options.letters:
            return json.dumps({"answer": text.removeprefix(_LEAD_IN)})
        return text

    @property
    def likelihood(self) -> float:
        """The logarithm of the probability of the tokens that it chose."""
        return float(sum(each["logprob"] for each in self.logprobs))

    def forced(self) -> list[int]:
        """Take the tokens that the grammar leaves no choice about."""
        tokens: list[int] = []
        if self._matcher is not None and not self._planned:
            tokens = self._matcher.compute_ff_tokens()
            self._matcher.consume_tokens(tokens)
            self.tokens += tokens
        self._check_end()
        return tokens

    def choose(self, logits: torch.Tensor) -> int:
        """Take the next token."""
        logits = logits.float().cpu()
        if self._matcher is not None:
            allowed = torch.frombuffer(
                bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8
            )
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        token = (
            self._planned.pop(0) if self._planned else self._unless_looping(self._sample(logits))
        )
        if token in self._vocabulary.ends:
            self.finish_reason = "stop"
            return token
        self._record(token, logits)
        if self._matcher is not None:
            self._matcher.consume_token(token)
        self._check_end()
        return token

    def _sample(self, logits: torch.Tensor) -> int:
        if self._options.temperature == 0:
            return int(logits.argmax())
        weights = (logits / self._options.temperature).softmax(-1)
        return int(torch.multinomial(weights, 1, generator=self._random))

    def _unless_looping(self, token: int) -> int:
        """Close a list after a repeated item: a small model would repeat it up to the bound."""
        guide = self._vocabulary.guide
        spelled = guide.decode_str([token])
        if self._matcher is None or not spelled.endswith(","):
            return token
        if _ends_with_repeat(self.text + spelled[:-1]):
            closing = guide.tokenize_str(spelled[:-1] + "]")
            if self._matcher.validate_tokens(closing) == len(closing):
                token, *self._planned = closing
        return token

    def _record(self, token: int, logits: torch.Tensor) -> None:
        spell = self._vocabulary.guide.decode_str
        logprobs = logits.log_softmax(-1)
        best = logprobs.topk(min(_ALTERNATIVES, len(logprobs)))
        alternatives = [
            {"token": spell([other]), "logprob": logprob}
            for other, logprob in zip(best.indices.tolist(), best.values.tolist(), strict=True)
            if logprob > -torch.inf
        ]
        self.tokens.append(token)
        chosen = {"token": spell([token]), "logprob": float(logprobs[token])}
        self.logprobs.append(chosen | {"top_logprobs": alternatives})

    def _check_end(self) -> None:
        if self._matcher is not None and self._matcher.is_error():
            raise RuntimeError(f"the reply's grammar failed: {self._matcher.get_error()}")
        if self._options.briefly and len(self.tokens) >= BRIEF_TOKENS:
            self.finish_reason = "long"  # it would go on, but more tokens would not help
        elif self._matcher is not None and self._matcher.is_stopped():
            self.finish_reason = "stop"
        elif len(self.tokens) >= self.max_tokens:
            self.finish_reason = "length"


class Reciter(Decoder):
    """Follows a given sentence token by token, to score how likely the model was to say it."""

    def __init__(self, vocabulary: Vocabulary, options: Options, after: int) -> None:
        super().__init__(vocabulary, options)
        guide, said = vocabulary.guide, (options.recite or "").rstrip(".")
        space = "" if guide.decode_str([after]).isspace() else " "
        self._planned = guide.tokenize_str(f"{space}{said[:1].upper()}{said[1:]}")
        self._endings = [*vocabulary.ends, guide.tokenize_str(".")[-1]]
        self._scores: list[float] = []

    @property
    def likelihood(self) -> float:
        """Summed log-probabilities favour short replies, and their mean favours long ones.

        Dividing by the square root of the length lies between the two.
        """
        return sum(self._scores) / math.sqrt(len(self._scores))

    def choose(self, logits: torch.Tensor) -> int:
        tokens = [self._planned.pop(0)] if self._planned else self._endings
        self._scores.append(float(logits.float().log_softmax(-1)[tokens].logsumexp(-1)))
        self.tokens.append(tokens[0])
        if tokens is self._endings or len(self.tokens) >= min(_RECITED_TOKENS, self.max_tokens):
            self.finish_reason = "stop"
        return tokens[0]


def _grammar(options: Options) -> str | None:
    if options.letters:
        return llguidance.LLMatcher.grammar_from_regex(f"{_LEAD_IN}({'|'.join(options.letters)})")
    if options.briefly:
        return llguidance.LLMatcher.grammar_from_regex(r" ?[^\s.][^\n]*| ?\.\d[^\n]*")
    if options.schema:
        return llguidance.LLMatcher.grammar_from_json_schema(options.schema, overrides=_JSON_STYLE)
    return None


def _ends_with_repeat(text: str) -> bool:
    """Whether `text` ends inside a JSON list, just after an item that the list already had."""
    if not text.endswith(("}", '"')):
        return False
    for start in reversed([index for index, char in enumerate(text) if char == "["]):
        try:
            items = json.loads(text[start:] + "]")
        except ValueError:
            continue
        return bool(items) and items[-1] in items[:-1]
    return False
