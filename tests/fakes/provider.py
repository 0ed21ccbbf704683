"""A model behind the APIs of OpenAI, Gemini and Anthropic, which says what a test tells it to."""

import base64
import json
import math
import re
import threading
from dataclasses import dataclass

import jsonschema

from tests.fakes import rules
from tests.fakes.loopback import Http, Loopback

KEY = "fake-key-0123456789"
GRAPH = {
    "objects": ["girl", "wagon"],
    "attributes": [{"object": "wagon", "attribute": "colour", "value": "red"}],
    "relations": [{"subject": "girl", "predicate": "holds", "object": "wagon"}],
}
NO_EDITS = {"objects": [], "attributes": [], "relations": []}


def sets(entity, attribute, value, evidence="it is plain to see"):
    item = {"object": entity, "attribute": attribute, "value": value}
    return NO_EDITS | {"attributes": [item | {"evidence": evidence, "action": "update"}]}


def prunes(entity, evidence="it is not there"):
    return NO_EDITS | {"objects": [{"name": entity, "evidence": evidence, "action": "prune"}]}


@dataclass
class Ended:
    """A reply that ends other than normally: length, refusal, filtered, blocked or empty."""

    how: str
    text: str = ""
    odds: dict | None = None
    usage: dict | None = None  # more of it, in Anthropic's words


def picks(**odds):
    """Answers with the likeliest letter, and gives each one's probability if that is asked for."""
    return Ended("stop", json.dumps({"answer": max(odds, key=odds.get)}), odds)


@dataclass
class Seen:
    api: str
    model: str
    text: str
    images: list
    schema: dict | None
    body: dict
    key: str

    @property
    def role(self):
        if "a scene graph" in self.text:
            return "blueprint"
        if "Read this afresh" in self.text:
            return "reader"
        named = re.search(r"You are the (proponent|opponent|moderator)", self.text)
        return named[1] if named else "answerer"

    @property
    def options(self):
        """By text, the letter that each option was last shown under."""
        return {text: letter for letter, text in re.findall(r"^([A-Z])\. (.*)", self.text, re.M)}

    @property
    def max_tokens(self):
        config = self.body.get("generationConfig", self.body)
        names = ("max_completion_tokens", "max_output_tokens", "maxOutputTokens", "max_tokens")
        return next(config[name] for name in names if name in config)


def agreeable(seen):
    """Draws GRAPH, edits nothing, keeps whatever is disputed, and answers B."""
    if seen.role == "blueprint":
        return GRAPH
    fields = (seen.schema or {}).get("properties", {"answer": {"enum": "AB"}})
    if seen.role in ("proponent", "opponent") and ("objects" in fields or seen.schema is None):
        return NO_EDITS
    left_out = (*NO_EDITS, "look", "calls", "program", "notes", "remarks", "overruled", "grounds")
    fields = {name: kind for name, kind in fields.items() if name not in left_out}
    fillers = {"boolean": True, "array": ["What is there?"]}
    reply = {name: fillers.get(kind.get("type"), "because") for name, kind in fields.items()}
    if "rulings" in fields:
        claims = re.search(r"for each of the (\d+), in order", seen.text)
        reply["rulings"] = [True] * int(claims[1] if claims else 0)
    return reply | ({"answer": _usual_answer(seen, fields["answer"])} if "answer" in fields else {})


def _usual_answer(seen, schema):
    letters = list(seen.options.values())
    if seen.role == "reader" and letters:  # it is shown them turned halfway
        return letters[(1 - len(letters) // 2) % len(letters)]
    form = dict.fromkeys(schema.get("properties", []), "not_shown")
    return "B" if letters or "enum" in schema else form or "a wagon"


def held_to_its_schema(reply, seen):
    """What a test says, as a provider that enforces the schema would give it.

    Fields that the test leaves out are filled in, and those that were not asked for are dropped.
    """
    fields = seen.schema["properties"]
    keeps = reply.get("rulings") or [each for name, each in reply.items() if "keep_" in name]
    usual = {f"keep_{n}": each for n, each in enumerate(keeps, 1)} | {"rulings": keeps}
    usual |= {"answer": _usual_answer(seen, fields["answer"])} if "answer" in fields else {}
    held = _filled_in(usual | reply, seen.schema)
    jsonschema.Draft202012Validator(seen.schema).validate(held)
    return held


def _filled_in(given, schema):
    kind = schema.get("type", "string")  # Anthropic's client leaves out that of an enum
    if kind == "object":
        given = (
            {"name": given} if isinstance(given, str) and "name" in schema["properties"] else given
        )
        if given and not isinstance(given, dict):
            return given  # which then fails the validation
        given = {"action": "add", "source": "seen", "image": 0} | (given or {})
        return {n: _filled_in(given.get(n), each) for n, each in schema["properties"].items()}
    if kind == "array":
        items = [] if given in (None, "not_shown") else given
        return [_filled_in(e, schema["items"]) for e in items] if isinstance(items, list) else items
    return {"string": "", "boolean": True}.get(kind) if given is None else given


class FakeProvider(Loopback):
    """`plan(role=[...])` queues replies: JSON, text, `Ended`, `Http`, or a function of `Seen`.

    JSON is held to the request's schema, unless a test turns `holds_schemas` off.
    """

    def __init__(self, default=agreeable, remember=True):
        self.holds_schemas = True
        self.misfits = []  # replies of the test's own that no provider could have given
        self.default = default
        self.models = []  # as llama.cpp lists them, if it is to pass for that server
        self.seen = []
        self.count = 0
        self.kept = 0  # requests that the provider would store
        self.remember = remember
        self._planned = {}
        self._lock = threading.Lock()

    def plan(self, **replies):
        self._planned = {role: list(queue) for role, queue in replies.items()}

    def roles(self):
        return [seen.role for seen in self.seen]

    def prompts(self, role):
        return [seen.text for seen in self.seen if seen.role == role]

    def environment(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": KEY,
            "ANTHROPIC_API_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def hang(self, seen):
        self.closing.wait(120)
        return Http(0)

    def respond(self, path, headers, body):
        if not body:  # a question about the server itself
            is_listed = self.models and path == "/v1/models"
            return Http(200, {"data": self.models}) if is_listed else error(404, "File Not Found")
        return self._answer(_read(path, headers, json.loads(body)))

    def _answer(self, seen):
        with self._lock:
            self.count += 1
            if self.remember:
                self.seen.append(seen)
            if refusal := self._refusal(seen):
                return refusal
            self.kept += seen.api == "responses" and seen.body.get("store") is not False
            queue = self._planned.get(seen.role)
            reply = queue.pop(0) if queue else self.default
        while callable(reply):
            reply = reply(seen)
        if isinstance(reply, Http):
            return reply
        if seen.api == "anthropic" and "reasoning" in (seen.schema or {}).get("properties", {}):
            reply = Ended("refusal")  # as its newest models may, when asked for their reasoning
        if isinstance(reply, dict) and seen.schema and self.holds_schemas:
            try:
                reply = held_to_its_schema(reply, seen)
            except jsonschema.ValidationError as misfit:
                self.misfits.append(f"{seen.role}, {misfit.json_path}: {misfit.message[:200]}")
        if not isinstance(reply, Ended):
            reply = Ended("stop", reply if isinstance(reply, str) else json.dumps(reply))
        return Http(200, self._written(seen, reply))

    def _refusal(self, seen):
        return _refusal(seen)

    def _written(self, seen, reply):
        return _WRITERS[seen.api](seen, reply)


def error(status, message, code=None, **headers):
    body = {"error": {"message": message, "type": code, "code": code or status, "status": code}}
    return Http(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def _read(path, headers, body):
    if gemini := re.fullmatch(r"/v1beta/models/(.+):generateContent", path):
        parts = [part for content in body["contents"] for part in content["parts"]]
        inline = [part["inlineData"] for part in parts if "inlineData" in part]
        images = [
            (each.get("mimeType") or each["mime_type"], base64.urlsafe_b64decode(each["data"]))
            for each in inline
        ]
        schema = body["generationConfig"].get("responseJsonSchema")
        api, model, key = "gemini", gemini[1], headers["x-goog-api-key"]
    elif path.startswith("/v1/messages"):
        contents = [message["content"] for message in body["messages"]]
        parts = [
            p for each in contents for p in ([{"text": each}] if isinstance(each, str) else each)
        ]
        sources = [part["source"] for part in parts if "source" in part]
        images = [(each["media_type"], base64.b64decode(each["data"])) for each in sources]
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        api, model, key = (
            "anthropic",
            body["model"],
            headers["authorization"].removeprefix("Bearer "),
        )
    else:
        api = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}[path]
        contents = [message["content"] for message in body.get("messages") or body["input"]]
        parts = [
            p for each in contents for p in ([{"text": each}] if isinstance(each, str) else each)
        ]
        urls = [part["image_url"] for part in parts if "image_url" in part]
        urls = [(url["url"] if isinstance(url, dict) else url).split(";base64,") for url in urls]
        images = [(head.removeprefix("data:"), base64.b64decode(data)) for head, data in urls]
        wanted = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get(
            "format"
        )
        schema = wanted and wanted["schema"]
        model, key = body["model"], headers["authorization"].removeprefix("Bearer ")
    text = "".join(part.get("text", "") for part in parts)
    return Seen(api, model, text, images, schema, body, key)


def _refusal(seen):
    provider = seen.api if seen.api in ("gemini", "anthropic") else "openai"
    if not seen.key.startswith("fake-key"):
        if provider == "gemini":
            return error(400, "API key not valid. Please pass a valid API key.")
        return error(401, f"Incorrect API key provided: {seen.key}", "invalid_api_key")
    if seen.model == "no-such-model":
        return error(404, f"The model `{seen.model}` does not exist")
    if seen.model.startswith("reasoner") and seen.body.get("logprobs"):
        return error(403, "You are not allowed to request logprobs from this model")
    if "top_logprobs" in seen.body and seen.api == "chat" and not seen.body.get("logprobs"):
        return error(400, "This setting needs another one to be true.")
    if unknown := seen.body.keys() - rules.PARAMETERS[seen.api]:
        return error(400, f"Unknown parameter: '{min(unknown)}'.")
    if seen.schema and (complaint := rules.schema_complaint(seen.schema, provider)):
        # Not in the provider's words, which would make the client fall back and hide the fault.
        return error(400, f"Invalid request: {complaint}")
    complaint = next(filter(None, (rules.image_complaint(*image) for image in seen.images)), None)
    if seen.schema and (too_large := rules.size_complaint(seen.schema, provider)):
        complaint = f"Invalid schema for response_format: {too_large}"
    complaint = complaint or rules.request_complaint(seen.body, provider, seen.images)
    return error(400, complaint) if complaint else None


def _chat(seen, reply):
    finish = {"length": "length", "filtered": "content_filter", "blocked": "content_filter"}
    message = {"role": "assistant", "content": reply.text}
    if reply.how == "refusal":
        message |= {"content": None, "refusal": "I can't help with that."}
    choice = {"index": 0, "message": message, "finish_reason": finish.get(reply.how, "stop")}
    if reply.odds and seen.body.get("logprobs"):
        ranked = sorted(reply.odds.items(), key=lambda pair: -pair[1])[: seen.body["top_logprobs"]]
        top = [{"token": letter, "logprob": math.log(p)} for letter, p in ranked]
        tokens = [{"token": '{"answer":"', "logprob": 0}, top[0], {"token": '"}', "logprob": 0}]
        listed = [each | {"top_logprobs": top if each in top else [each]} for each in tokens]
        choice["logprobs"] = {"content": listed}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": seen.model,
        "choices": [] if reply.how == "empty" else [choice],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


def _responses(seen, reply):
    reason = {
        "length": "max_output_tokens",
        "filtered": "content_filter",
        "blocked": "content_filter",
    }
    content = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.how == "refusal":
        content = {"type": "refusal", "refusal": "I can't help with that."}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [content]}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": seen.model,
        "status": "incomplete" if reply.how in reason else "completed",
        "incomplete_details": {"reason": reason[reply.how]} if reply.how in reason else None,
        "output": [] if reply.how == "empty" else [message],
        "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
    }


def _gemini(seen, reply):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    if reply.how == "blocked":
        return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}
    finish = {"length": "MAX_TOKENS", "filtered": "SAFETY", "refusal": "PROHIBITED_CONTENT"}
    content = {"role": "model", "parts": [{"text": reply.text}]}
    candidates = [{"content": content, "finishReason": finish.get(reply.how, "STOP")}]
    candidates = [] if reply.how == "empty" else candidates
    return {"candidates": candidates, "usageMetadata": usage, "modelVersion": seen.model}


_STOP_DETAILS = {"type": "refusal", "category": "cyber", "explanation": "It could do harm."}


def _anthropic(seen, reply):
    refusals = dict.fromkeys(("refusal", "filtered", "blocked"), "refusal")
    own = {each: each for each in ("schema_enforcement_failed", "model_context_window_exceeded")}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": seen.model,
        "content": [] if reply.how == "empty" else [{"type": "text", "text": reply.text}],
        "stop_reason": (refusals | {"length": "max_tokens"} | own).get(reply.how, "end_turn"),
        "stop_details": _STOP_DETAILS if reply.how in refusals else None,
        "usage": {"input_tokens": 100, "output_tokens": 20} | (reply.usage or {}),
    }


_WRITERS = {"anthropic": _anthropic, "chat": _chat, "responses": _responses, "gemini": _gemini}
