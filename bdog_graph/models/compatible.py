"""An HTTP client that mends two habits of servers that speak OpenAI's API."""

from contextlib import suppress
from typing import Any

from openai import DefaultAsyncHttpxClient

from bdog_graph.base.values.reading import is_json_object

_BAD_GATEWAY = 502


class MendingClient(DefaultAsyncHttpxClient):
    async def send(self, request: Any, **options: Any) -> Any:
        response = await super().send(request, **options)
        if response.is_success and not options.get("stream"):
            # A body of any other shape is for OpenAI's client to complain about.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                body = response.json()
                if status := _status_of_error(body) or (_reply_recovered(body) and 200):
                    return type(response)(status, json=body, request=request)
        return response


def _status_of_error(body: dict[str, Any]) -> int | None:
    """A proxy that has begun its response can report a failure only in the body."""
    error = body.get("error") or (body["choices"][0].get("error") if body.get("choices") else None)
    if not error:
        return None
    body["error"] = error
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else _BAD_GATEWAY


def _reply_recovered(body: dict[str, Any]) -> bool:
    """A server that expects thinking first can take a model's whole reply for thinking.

    Only a bare JSON object is taken for the reply. Anything else may be a draft.
    """
    message = body["choices"][0]["message"]
    thinking = message.get("reasoning_content") or message.get("reasoning")
    if (message.get("content") or "").strip() or not isinstance(thinking, str):
        return False
    message["content"] = thinking if is_json_object(thinking) else f"<think>{thinking}"
    return True
