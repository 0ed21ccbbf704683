"""LangSmith's trace and experiment uploads."""

import email.parser
import email.policy
import json
from urllib.parse import parse_qs, urlsplit

from tests.fakes.loopback import Http, Loopback

KEY = "lsv2_fake_key_0123456789"
PROJECT = "0f0e0d0c-0b0a-4908-8706-050403020100"
_EXPERIMENT = {"experiment_name", "experiment_start_time", "experiment_end_time", "results"}
_RESULT = {"row_id", "inputs", "start_time", "end_time"}


class FakeLangSmith(Loopback):
    def __init__(self):
        self.paths = []
        self.received = b""
        self.experiments = []
        self.feedback = []
        self.projects = []  # that were looked up by name
        self._runs = {}

    def environment(self):
        return {"LANGSMITH_ENDPOINT": self.url, "LANGSMITH_API_KEY": KEY}

    def runs(self):
        return sorted(list(self._runs.values()), key=lambda run: run.get("dotted_order", ""))  # noqa: C414

    def parent(self, run):
        return self._runs[run["parent_run_id"]]

    def respond(self, path, headers, body):
        self.paths.append(path)
        self.received += body
        if path == "/runs/multipart":
            self._take_runs(headers["content-type"], body)
            return Http(202, {})
        if path.startswith("/sessions"):
            self.projects.append(parse_qs(urlsplit(path).query)["name"][0])
            return Http(200, [{"id": PROJECT, "tenant_id": PROJECT, "reference_dataset_id": None}])
        if path == "/feedback":
            self.feedback.append(json.loads(body))
            return Http(200, {})
        if path == "/datasets/upload-experiment":
            return self._take_experiment(json.loads(body))
        return Http(200 if path == "/info" else 404, {})

    def _take_runs(self, content_type, body):
        raw = f"content-type: {content_type}\r\n\r\n".encode() + body
        for part in email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(raw).iter_parts():
            kind, run_id, *field = part.get_param("name", header="content-disposition").split(".")
            value = json.loads(part.get_payload(decode=True))
            if kind == "feedback":
                self.feedback.append(value)
                continue
            fields = {field[0]: value} if field else value
            self._runs.setdefault(run_id, {}).update({k: v for k, v in fields.items() if v})

    def _take_experiment(self, body):
        start, end = body.get("experiment_start_time"), body.get("experiment_end_time")
        if not _EXPERIMENT | {"dataset_name"} <= body.keys() or not all(
            row.keys() >= _RESULT and start <= row["start_time"] <= row["end_time"] <= end
            for row in body["results"]
        ):
            return Http(422, {"detail": "invalid experiment"})
        self.experiments.append(body)
        return Http(200, {})
