"""A model vendor on loopback. It speaks OpenAI's and Anthropic's protocols, and misbehaves on request.

    with Vendor(Replay(records, "gpt-4-rules")) as vendor:
        ...  # a judge with base URL vendor.url
        vendor.judge = Replay(records, "chatgpt-0613")  # a silent update
        vendor.served_model = "newer"  # an announced one; vendor.fingerprint likewise
        vendor.faults = {3: 429, 4: 500, 9: "hang"}  # by request number, from 1

`judge` is any function from a `Shown` case to a verdict as shown, a whole reply (a dict), or a `Raw` reply.
"""

import json
import re
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from review.calls.blinding import Blinder
from review.calls.prompts import PromptMaterial, fenced_case
from review.cases.records import CaseRecord

BLOCK = re.compile(r"^<<<BEGIN (\S+) (\w+)>>>\n(.*?)\n<<<END \1 \2>>>$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Shown:
    """A case as a model reads it from the prompt."""

    input: str
    sources: tuple[str, ...]
    answers: tuple[str, ...]
    system: str = ""

    @classmethod
    def read(cls, user, system=""):
        parts = {}
        user = user if isinstance(user, str) else "".join(part.get("text", "") for part in user)
        for name, _, text in BLOCK.findall(user):
            parts.setdefault(name.partition(".")[0], []).append(text)

        def named(prefix):
            return tuple("\n\n".join(texts) for name, texts in parts.items() if name.startswith(prefix))

        return cls("".join(named("input")), named("source"), named("answer"), system)


@dataclass(frozen=True)
class Raw:
    """A reply's exact text. `ending` is "finished", "truncated" or "refused"."""

    text: str
    ending: str = "finished"


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict


class Vendor:
    def __init__(self, judge, *, served_model=None, fingerprint="fp_1", delay=0.0, port=0):
        self.judge = judge
        self.served_model = served_model  # None echoes the model that was asked for
        self.fingerprint = fingerprint
        self.delay = delay
        self.faults = {}  # request number: a status, "hang", "drop", or (status, headers, body)
        self.always = None  # a fault for every request
        self.retry_after = "0"
        self.rejects = ()  # parameters answered with 400, as reasoning models answer temperature
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.server = _Server(("127.0.0.1", port), _Handler)
        self.server.vendor = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request, fault):
        """The status, headers and body for a request, or None to close the connection without one."""
        self.closing.wait(None if fault == "hang" else self.delay)
        if fault in ("hang", "drop") or self.closing.is_set():
            return None
        if isinstance(fault, tuple):
            return fault
        if fault:
            return fault, {"Retry-After": self.retry_after}, {"error": {"message": "Try again.", "type": "server"}}
        for name in self.rejects:
            if name in request.body:
                message = f"Unsupported parameter: '{name}' is not supported with this model."
                return 400, {}, {"error": {"message": message, "type": "invalid_request_error", "param": name}}
        path, messages = request.path.partition("?")[0], request.body["messages"]
        if not path.endswith(("/chat/completions", "/v1/messages")):
            return 404, {}, {"error": {"message": "Not found."}}
        shown = Shown.read(messages[-1]["content"], request.body.get("system") or messages[0]["content"])
        reply = self.judge(shown)
        if not isinstance(reply, Raw):
            reply = Raw(json.dumps(reply if isinstance(reply, dict) else {"verdict": reply}))
        tokens = len(json.dumps(messages)) // 4, len(reply.text) // 4
        envelope = self._anthropic if path.endswith("/messages") else self._openai
        return 200, {}, envelope(self.served_model or request.body["model"], reply, *tokens)

    def _openai(self, model, reply, tokens_in, tokens_out):
        refused = reply.ending == "refused"
        message = {"role": "assistant", "content": None if refused else reply.text}
        message["refusal"] = reply.text if refused else None
        finish_reason = "length" if reply.ending == "truncated" else "stop"
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "system_fingerprint": self.fingerprint,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": tokens_in,
                "completion_tokens": tokens_out,
                "total_tokens": tokens_in + tokens_out,
            },
        }

    def _anthropic(self, model, reply, tokens_in, tokens_out):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "text", "text": reply.text}],
            "stop_reason": {"finished": "end_turn", "truncated": "max_tokens", "refused": "refusal"}[reply.ending],
            "stop_sequence": None,
            "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
        }


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that timed out or was killed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        vendor = self.server.vendor
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        with vendor.lock:
            vendor.requests.append(request)
            fault = vendor.always or vendor.faults.get(len(vendor.requests))
            vendor.in_flight += 1
            vendor.most_in_flight = max(vendor.most_in_flight, vendor.in_flight)
        try:
            answer = vendor.answer(request, fault)
        finally:
            with vendor.lock:
                vendor.in_flight -= 1
        if answer is None:
            self.close_connection = True
            return
        status, headers, document = answer
        content = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Replay:
    """Answers each case with the verdict that the judge `name` has for it in `records`, in the order shown."""

    def __init__(self, records, name):
        self.replies = {}
        for record in records:
            material = PromptMaterial(
                CaseRecord.model_validate(record).content,
                [record[field] for field in ("model", "model_a", "model_b") if field in record],
            )
            for judgment in record["judgments"]:
                if judgment["judge"] != name:
                    continue
                order, verdict = judgment.get("order", "ab"), judgment["verdict"]
                shown = Shown.read(fenced_case(material, order, Blinder(generators=material.generators)))
                as_shown = {"a": "b", "b": "a"}.get(verdict, verdict) if order == "ba" else verdict
                reply = {"reason": judgment.get("reason", ""), "verdict": as_shown}
                self.replies[shown.input, shown.sources, shown.answers] = reply if verdict else Raw("I can't say.")

    def __call__(self, shown):
        return self.replies[shown.input, shown.sources, shown.answers]
