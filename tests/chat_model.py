"""The model behind an app that is judged, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        said = {"content": "It is 4 degrees." if last["role"] == "tool" else "Yes, within 30 days."}
        said = {"content": None, "tool_calls": [CALL]} if "Weather" in last["content"] else said
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **said}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "r", "model": "m-2026", "choices": [choice]}).encode())


@contextmanager
def chat_model():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
