"""Make the files in `sent/` again: `python -m tests.review.traces.senders.record FOLDER [SENDER...]`.

Each sender is installed in an environment of its own under FOLDER (with uv or npm), and runs the same chat with a
tool call against a model and a collector on loopback. A file holds one request a line, as OTLP's JSON.
"""

import base64
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

HERE = Path(__file__).parent
PYTHON = "opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"
NODE = "zod @opentelemetry/api @opentelemetry/sdk-trace-node @opentelemetry/exporter-trace-otlp-proto"
ENVIRONMENTS = {
    "pydantic": "pydantic-ai-slim[openai] pydantic-evals logfire",
    "openllmetry": "openai opentelemetry-instrumentation-openai",
    "litellm": "litellm",
    "langgraph": "langgraph langchain langchain-openai openinference-instrumentation-langchain",
    "agents": "openai-agents openinference-instrumentation-openai-agents",
    "langfuse": "langfuse openai langchain langchain-openai",
    "langsmith": "langsmith[otel] openai langchain-openai langchain",
    "vercel-5": "ai@5 @ai-sdk/openai-compatible@1",
    "vercel-latest": "ai @ai-sdk/openai-compatible @ai-sdk/otel",
}
SENDERS = {name: name for name in ENVIRONMENTS} | {
    "pydantic_online": "pydantic",
    "agents_responses": "agents",
    "langfuse_langgraph": "langfuse",
    "langsmith_langgraph": "langsmith",
    "vercel-approval": "vercel-latest",
}
QUIET = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False", "DO_NOT_TRACK": "1"}


class ModelAndCollector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.body()
        if self.path.endswith("/chat/completions"):
            return self.reply(json.dumps(completion(json.loads(body))).encode(), "application/json")
        if self.path.endswith("/responses"):
            return self.reply(json.dumps(response(json.loads(body))).encode(), "application/json")
        kind = {"/v1/traces": ExportTraceServiceRequest, "/v1/logs": ExportLogsServiceRequest}.get(self.path)
        if kind:
            self.server.requests.append(as_line(kind.FromString(body)))
        return self.reply(b"", "application/x-protobuf")

    def do_GET(self):
        self.reply(b"{}", "application/json")

    def body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def reply(self, body, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *details):
        pass


def completion(request):
    def call(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}

    if "final_result" in json.dumps(request.get("tools")):
        said = call("final_result", reason="The judge finds it unfounded.", score=0, **{"pass": False})
    elif request["messages"][-1]["role"] == "tool":
        said = {"content": "It is 4 degrees."}
    else:
        said = call("weather", city="Oslo")
    reason = "stop" if said["content"] else "tool_calls"
    choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", **said}}
    about = {"id": f"r{len(request['messages'])}", "object": "chat.completion", "created": 1, "model": "m-2026"}
    return {**about, "choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}


def response(request):
    if request["input"][-1].get("type") == "function_call_output":
        text = {"type": "output_text", "text": "It is 4 degrees.", "annotations": []}
        said = {"type": "message", "role": "assistant", "content": [text]}
    else:
        said = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"city": "Oslo"}'}
    about = {"id": "r", "object": "response", "created_at": 1, "model": "m-2026", "status": "completed"}
    asked = {"instructions": request.get("instructions"), "tools": request["tools"], "tool_choice": "auto"}
    return {**about, **asked, "parallel_tool_calls": True, "output": [{"id": "i", "status": "completed", **said}]}


def as_line(request):
    for sender in (*getattr(request, "resource_spans", ()), *getattr(request, "resource_logs", ())):
        about_the_app = [each for each in sender.resource.attributes if not each.key.startswith(("host", "os", "proc"))]
        sender.resource.CopyFrom(type(sender.resource)(attributes=about_the_app))
    line = re.sub(
        r'("(?:trace|span|parentSpan)Id": ")([^"]*)',
        lambda found: found[1] + base64.b64decode(found[2]).hex(),
        MessageToJson(request, indent=None, use_integers_for_enums=True),
    )
    return line + "\n"


def install(folder, packages):
    if folder.name.startswith("vercel"):
        folder.mkdir(parents=True)
        subprocess.run(["npm", "install", "--prefix", folder, *f"{packages} {NODE}".split()], check=True)
    else:
        subprocess.run(["uv", "venv", folder], check=True)
        subprocess.run(["uv", "pip", "install", "-p", folder, *f"{packages} {PYTHON}".split()], check=True)


def record(root, name):
    if not (folder := root / SENDERS[name]).exists():
        install(folder, ENVIRONMENTS[SENDERS[name]])
    if name.startswith("vercel"):
        command = ["node", shutil.copy(HERE / "apps" / "vercel.mjs", folder), name]
    else:
        command = [folder / "bin" / "python", "-B", HERE / "apps" / f"with_{name}.py"]
    with ThreadingHTTPServer(("127.0.0.1", 0), ModelAndCollector) as server:
        server.requests, url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        addresses = dict.fromkeys(["OTEL_EXPORTER_OTLP_ENDPOINT", "LANGFUSE_BASE_URL", "LANGSMITH_ENDPOINT"], url)
        model = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none", "OTEL_SERVICE_NAME": "bot"}
        variables = {"PATH": os.environ["PATH"], **addresses, **model, **QUIET}
        subprocess.run(command, env=variables, cwd=folder, check=True, timeout=180)
        server.shutdown()
    sent = "".join(server.requests).replace(str(folder), "").replace(str(HERE), "")
    (HERE / "sent" / f"{name}.jsonl").write_text(sent)


if __name__ == "__main__":
    for sender in sys.argv[2:] or SENDERS:
        record(Path(sys.argv[1]).resolve(), sender)
