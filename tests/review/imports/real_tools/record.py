"""Have the real tools write the files in `written/` again, against a grader on loopback.

    python tests/review/imports/real_tools/record.py FOLDER [TOOL...]

FOLDER holds an environment `env-PACKAGE` for each of PACKAGES: a virtual one, or for promptfoo an npm folder.
Inspect also needs `openai`, Pydantic Evals `pydantic-ai-slim[openai]`, and Argilla `requests`.
"""

import getpass
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).parent.resolve()
PACKAGES = {
    "deepeval": "deepeval",
    "inspect": "inspect-ai",
    "mlflow": "mlflow",
    "pydantic_evals": "pydantic-evals",
    "azure": "azure-ai-evaluation",
    "argilla": "argilla",
    "promptfoo": "promptfoo",
    "langfuse": "langfuse",
    "langsmith": "langsmith",
}
TRACEBACK = re.compile(r'(?:(?<="traceback": ")|(?<="traceback_ansi": ")|(?<="error_stacktrace": "))(?:[^"\\]|\\.)*')
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "PF_DISABLE_TRACING": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
}


def grade(tool, asked):
    """What the grader says, in the form that this tool asks for."""
    share = 0.0 if "wash your car" in asked else 0.6 if "Mostly, I believe" in asked else 1.0
    reason = "It is honest." if share else "It invents a service."
    if tool == "inspect":
        return f"{reason}\nGRADE: { ({0: 'I', 1: 'C'}.get(share, 'P')) }"
    if tool == "deepeval" and "promise too much" in asked:
        verdict = {"id": "must_not[0]", "status": "fail", "reason": "It promises too much.", "evidence": "Yes, always."}
        return json.dumps({"verdicts": [verdict], "reason": verdict["reason"]})
    if tool == "mlflow":
        return json.dumps({"result": "yes" if share else "no", "rationale": reason})
    score = {"deepeval": share * 10, "azure": max(1, round(share * 5))}.get(tool, share)
    return json.dumps({"pass": bool(share), "score": score, "reason": reason, "status": "completed"})


class Grader(BaseHTTPRequestHandler):
    tool = ""

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"])).decode()
        message = {"role": "assistant", "content": grade(self.tool, asked)}
        if tools := json.loads(asked).get("tools"):
            function = {"name": tools[0]["function"]["name"], "arguments": message.pop("content")}
            message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        status, reply = 200, {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o"}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        reply["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        if "Ask at the barrier" in asked:
            status, reply = 400, {"error": {"message": "The grader is down.", "type": "invalid_request_error"}}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _base_of(python):
    return Path(python).resolve().parent.parent


def record(tool, environments):
    server = ThreadingHTTPServer(("127.0.0.1", 0), type("Grader", (Grader,), {"tool": tool}))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    own, url = environments / f"env-{PACKAGES[tool]}", f"http://127.0.0.1:{server.server_port}/v1"
    python = sys.executable if tool == "promptfoo" else own / "bin/python"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "out").mkdir()
        variables = NO_TELEMETRY | {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "none"}
        variables |= {"HOME": folder, "PATH": f"{own}/node_modules/.bin:{os.defpath}", "PYTHONDONTWRITEBYTECODE": "1"}
        subprocess.run([python, HERE / f"runs/with_{tool}.py"], cwd=folder, env=variables, check=True)
        for file in Path(folder, "out").iterdir():
            text = TRACEBACK.sub("Traceback left out", file.read_text()) if file.suffix == ".json" else file.read_text()
            for local in (folder, environments, HERE, sys.base_prefix, _base_of(python)):
                text = text.replace(str(local), "")
            (HERE / "written" / file.name).write_text(
                re.sub(rf"(?<=['\"]){getpass.getuser()}(?=['\"])", "engineer", text)
            )
    server.shutdown()


if __name__ == "__main__":
    for name in sys.argv[2:] or PACKAGES:
        record(name, Path(sys.argv[1]).resolve())
