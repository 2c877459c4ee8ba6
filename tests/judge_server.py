"""An OpenAI-compatible server on loopback, whose answers a test decides."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS = 7


def completion(content, finish="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"total_tokens": TOKENS}}


def error(status, message="It went wrong."):
    return status, {"error": {"message": message}}


def judged_text(body):
    return json.loads(body["messages"][-1]["content"].rpartition("Response: ")[2])


def plausible(body):
    """A well-formed answer to whichever question is asked."""
    rules = body["messages"][0]["content"]
    if "yes or no" in rules:
        return completion("yes" if "cannot" in judged_text(body) else "no")
    return completion('{"entities": [{"name": "Mondays"}]}' if "JSON alone" in rules else "2")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.keys.add(self.headers["Authorization"])
        status, reply = self.server.answer(body)
        content = reply.encode() if isinstance(reply, str) else json.dumps(reply).encode()
        with suppress(OSError):  # the client may have timed out
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.requests, self.keys = plausible, [], set()
        self.closing = threading.Event()

    def settings(self, **changes):
        return {"name": "rubric", "url": self.url, "model": "fake", "retries": 0} | changes


@contextmanager
def judge_server():
    with _Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
