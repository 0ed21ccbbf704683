"""Stands where the embedded model would, which has no HTTP to fake. It needs no torch."""

import math
import re
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from bdog_graph.models.profiles import EMBEDDED_TYPE


class SmallModel(BaseChatModel):
    """`believes(prompt)` gives each answer's probability, by its text."""

    believes: Any
    prompts: list[str] = []  # noqa: RUF012
    parameters: int = 10**8
    cuts_tiles: bool = False

    @property
    def _llm_type(self):
        return EMBEDDED_TYPE

    def _generate(self, messages, stop=None, run_manager=None, **options):
        assert "schema" not in options, "so small a model is never asked for JSON"
        self.prompts.append(prompt := messages[-1].text)
        odds = self.believes(prompt)
        logs = {text: math.log(odds.get(text, 1e-6)) for text in options.get("recite", odds)}
        said = max(logs, key=logs.get)
        metadata = {"likelihoods": list(logs.values()) if "recite" in options else [logs[said]]}
        if "letters" in options:
            shown = re.findall(r"^([A-Z])\. (.*)", prompt, re.M)
            top = [{"token": n, "logprob": math.log(odds.get(text, 1e-6))} for n, text in shown]
            best = max(top, key=lambda each: each["logprob"])
            said, metadata["logprobs"] = best["token"], {"content": [best | {"top_logprobs": top}]}
        elif "recite" not in options:
            said = f'{{"answer": "{said}"}}'
        reply = AIMessage(said, response_metadata=metadata)
        return ChatResult(generations=[ChatGeneration(message=reply)])
