"""Ollama, as version 0.24 was seen to behave: it drops what does not fit, unless told not to."""

import base64
import json
import math
import threading
import time

from tests.fakes.loopback import Http
from tests.fakes.provider import FakeProvider, Seen


class FakeOllama(FakeProvider):
    def __init__(self):
        super().__init__()
        self.capabilities = ["completion", "vision"]
        self.parameters, self.longest_context = 4 * 10**9, 131_072
        self.tokens_of_a_picture, self.seconds = 768, 0
        self.is_old = False  # it then ignores `truncate`
        self.is_hidden = False  # behind a proxy that passes only /v1
        self.refused_contexts = []
        self._one_at_a_time = threading.Lock()

    def respond(self, path, headers, body):
        if path.startswith("/v1") or self.is_hidden:
            response = super().respond(path, headers, body)
            response.body["system_fingerprint"] = "fp_ollama"
            return response
        if path == "/api/version":
            return Http(200, {"version": "0.24.0"})
        body = json.loads(body)
        if body["model"] == "no-such-model":
            return Http(404, {"error": "model 'no-such-model' not found"})
        if path == "/api/show":
            facts = {"general.architecture": "x", "x.context_length": self.longest_context}
            facts["general.parameter_count"] = self.parameters
            return Http(200, {"model_info": facts, "capabilities": self.capabilities})
        text = "".join(each.get("content", "") for each in body["messages"])
        images = [base64.b64decode(e) for each in body["messages"] for e in each.get("images", [])]
        seen = Seen("ollama", body["model"], text, images, body.get("format"), body, "")
        if self._tokens(seen) > (context := self._context(seen)):
            if body.get("truncate") is False and not self.is_old:
                self.refused_contexts.append(context)
                return Http(400, {"error": "the input length exceeds the context length"})
            seen.images = images[1:]
        with self._one_at_a_time:
            time.sleep(self.seconds)
            return self._answer(seen)

    def _tokens(self, seen):
        pictures = sum(len(each.get("images", [])) for each in seen.body["messages"])
        return len(seen.text) // 4 + pictures * self.tokens_of_a_picture

    def _context(self, seen):
        return min(seen.body["options"].get("num_ctx", 4096), self.longest_context)

    def _refusal(self, seen):
        if seen.body.get("think") and "thinking" not in self.capabilities:
            return Http(400, {"error": f'"{seen.model}" does not support thinking'})
        return None

    def _written(self, seen, reply):
        if seen.api != "ollama":
            return super()._written(seen, reply)
        top = [{"token": e, "logprob": math.log(p)} for e, p in (reply.odds or {}).items()]
        chosen = [e | {"top_logprobs": top} for e in sorted(top, key=lambda e: -e["logprob"])[:1]]
        return {
            "model": seen.model,
            "message": {"role": "assistant", "content": reply.text},
            "done": True,
            "done_reason": reply.how,
            "logprobs": chosen if seen.body.get("logprobs") else None,
            "prompt_eval_count": min(self._tokens(seen), self._context(seen)),
            "eval_count": 5,
        }
