"""A state or a Result of format 1 or 2, as today's JSON.

Those formats kept a question's answer apart from a form's fields, and a ground as a line of text.
A debate's header goes on naming the format that it began in, so it can hold values of both kinds,
and each function here leaves today's kind alone.
"""

import string
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from bdog_graph.base.answers import ROOT
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.errors import BdogError

FORMAT = 4
BY_PATH = 3  # the first format that kept answers by path. A later one only adds to its state
Json = dict[str, Any]


def upgraded_state(values: Mapping[str, Any]) -> Mapping[str, Any]:
    header = values.get("header")
    if not header:
        raise BdogError("No debate was ever started on this thread.")
    if header["format"] > FORMAT:
        raise BdogError(
            f"Debate {header['id']} is in format {header['format']}, from bdog-graph "
            f"{header['version']}. This version reads up to format {FORMAT}: upgrade it."
        )
    if header["format"] >= BY_PATH:
        return values
    older, state = _Older(header, values.get("reviews") or []), dict(values)
    state["header"] = header | older.settings()
    state["turns"] = [older.answered(turn) for turn in state.get("turns") or []]
    state["rounds"] = [older.round(each) for each in state.get("rounds") or []]
    state["pending_review"] = request = older.request(state.get("pending_review"))
    verdict = state.get("verdict")
    state["reviews"] = older.reviews(verdict or request)
    state["verdict"] = verdict and older.answered(verdict, state["reviews"])
    state["closed_fields"] = _fields(state.get("closed_fields"))
    state["glances"] = [{"path": e.get("field") or ROOT} | e for e in state.get("glances") or []]
    if state["glances"]:
        state["protocols"] = ["short_questions"]
    if (
        state.get("first_answer")
        and header["method"] == "adaptive"
        and not state.get("answered_second")
    ):
        state |= as_two_readings(header, state["first_answer"]["readings"])
    # Format 1 kept a ready-made graph even for a method that never reads one.
    if header["method"] not in ("bdog", "adaptive", "graph-only"):
        state["blueprint"] = None
    return state


def as_two_readings(header: Json, readings: list[Json]) -> Json:
    """`adaptive` began with several readings. One that differs, if any does, is now the second."""
    older, first = _Older(header, []), readings[0]
    differing = (e for e in readings if not same_answer(e["answer"], first["answer"]))
    pair = {"answered_first": first}
    pair |= {"answered_second": next(differing, readings[1])} if readings[1:] else {}
    return {
        key: older.answered({"answer": each["answer"]})["answers"] for key, each in pair.items()
    }


def upgraded_result(result: Json) -> Json:
    if "answers" in result or "question" not in result:
        return result
    older = _Older(result, result.get("reviews") or [])
    request = older.request(result.get("review"))
    reviews = older.reviews(request or result)
    # Apart from `adaptive`, only a very small model's debate had a first answer.
    was_short = result.get("first_answer") and result["method"] != "adaptive"
    return older.answered(result, reviews) | {
        **older.settings(),
        "protocol": "short_questions" if was_short else None,
        "rounds": [older.round(each) for each in result.get("rounds", [])],
        "open_turns": [older.answered(turn) for turn in result.get("open_turns", [])],
        "reviews": reviews,
        "review": request,
    }


class _Older:
    def __init__(self, header: Json, reviews: list[Json]) -> None:
        self._header = header
        self._reviews = reviews
        self._options = dict(
            zip(string.ascii_uppercase, header["question"]["choices"], strict=False)
        )

    def settings(self) -> Json:
        """Format 1 had no tools, and a debate keeps the settings that it began with."""
        return {"settings": {"tools": []} | self._header["settings"]}

    def answered(self, old: Json, reviews: list[Json] | None = None) -> Json:
        """Anything that had an `answer` and `fields`. `reviews` say who has decided it."""
        if "answers" in old:
            return old
        if old.get("fields") or old.get("answer") is None:
            return old | {"answers": _fields(old.get("fields"))}
        decided = reviews[-1]["answers"].get(ROOT, {}) if reviews else {}
        return old | {"answers": {ROOT: self._sole(old) | {"reviewer": decided.get("reviewer")}}}

    def round(self, old: Json) -> Json:
        return self.answered(old) | {"turns": [self.answered(e) for e in old.get("turns", [])]}

    def reviews(self, standing: Json | None) -> list[Json]:
        """`standing` holds the debate's present answer."""
        older = [each for each in self._reviews if "answers" not in each]
        return [
            each
            if "answers" in each
            else self._review(each, standing if each is older[-1] else None)
            for each in self._reviews
        ]

    def request(self, old: Json | None) -> Json | None:
        if not old or "answers" in old:
            return old
        header = self._header
        asked = f"{header['id']} {header['created']} {len(self._reviews)} {old['point']}"
        lacking = {"id": sha256(asked.encode()).hexdigest()[:12], "grounds": []}
        request = self.answered(lacking | {"fields": None, "fields_to_review": []} | old)
        paths = [ROOT] if ROOT in request["answers"] else request["fields_to_review"]
        return request | {"to_review": paths}

    def _review(self, old: Json, standing: Json | None) -> Json:
        proposed = _fields(old.get("proposed"))
        if self._header["question"].get("form"):
            return old | {"answers": _fields(old.get("fields")), "proposals": proposed}
        left = proposed.get("answer")
        if old.get("answer"):
            left = self._sole(old)
        elif not left and standing and old["point"] in ("unsure", "verdict"):
            # Format 1 kept no record of what was approved. Its last decision was on the answer.
            was_approved = self._header["format"] == 1 and not (old["edits"] or old["guidance"])
            if was_approved and old["action"] != "another_round":
                left = self.answered(standing)["answers"].get(ROOT)
        answers = {ROOT: left | {"reviewer": old["reviewer"]}} if left else {}
        return old | {
            "answers": answers,
            "proposals": {ROOT: proposed["answer"]} if proposed else {},
        }

    def _sole(self, old: Json) -> Json:
        said, confidence, odds = old["answer"], old.get("confidence"), old.get("probabilities")
        text = self._options.get(said, said)
        support = {"source": old.get("confidence_source") or "agreement", "share": confidence}
        return _field(
            {
                "status": "answered",
                "type": "choices" if said in self._options else "text",
                "value": text,
                "text": text,
                "letter": said if said in self._options else None,
                "support": None if confidence is None else support | {"probabilities": odds},
                "confidence": confidence,
                "grounds": old.get("grounds", []),
            }
        )


def _fields(old: Json | None) -> Json:
    return {name: _field(answer) for name, answer in (old or {}).items()}


def _field(old: Json) -> Json:
    """It had no check of its own. That of the grounds that state its value stands for one."""
    grounds = [_ground(each) for each in old.get("grounds", [])]
    text = old.get("text") or ""
    checks = {e["check"] for e in grounds if e["value"] and same_answer(e["value"], text)}
    check = next((each for each in ("contradicted", "confirmed") if each in checks), "unchecked")
    return {"check": check} | old | {"grounds": grounds}


def _ground(old: Json) -> Json:
    entity, _, rest = old["fact"].partition(": ")
    attribute, _, value = rest.partition(" = ")
    names = [entity, attribute] if value else old["fact"].split(" -> ")
    is_whole = len(names) != 2 or value
    return {"names": names if is_whole else [old["fact"]], "value": value or None} | old
