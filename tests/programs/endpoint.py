"""A scripted OpenAI-compatible endpoint on loopback. It tests the plumbing, and is no model.

    with Scripted([fenced("go_home()"), Fault(429), "No idea."]) as endpoint:
        policy = {"program": "once", "model": endpoint.model, "url": endpoint.url}

The script is a list, whose last item repeats, or a function of each `Request`. An item is the
reply's text, a `Fault`, a whole response body as a dict, or HANG_UP. Greetings use up no item.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from robotrial.programs.model.chat import GREETING

HANG_UP = object()
_PURPOSES = {
    "Write the whole program again": "rewrite",
    "Turn this correction into a short skill": "condense",
    "tell the robot in one or two plain sentences": "correct",
}


def fenced(program):
    return f"Here is the program.\n\n```python\n{program.strip()}\n```\n"


def skill(title, what_to_do):
    return (
        f"# {title}\n\n## When it applies\nWhenever an object is moved.\n\n"
        f"## What to do\n{what_to_do}\n\n## What to watch for\nAn empty gripper.\n"
    )


def completion(content, finish_reason="stop", usage=(11, 7), **message):
    message |= {"role": "assistant", "content": content}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
    }
    if usage:
        counts = dict(zip(("prompt_tokens", "completion_tokens"), usage, strict=True))
        body["usage"] = counts | {"total_tokens": sum(usage)}
    return body


@dataclass
class Fault:
    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    def _parts(self):
        for message in self.body["messages"]:
            content = message["content"]
            yield from [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        """Of all its messages."""
        return "\n".join(part["text"] for part in self._parts() if part["type"] == "text")

    @property
    def images(self):
        return [part["image_url"]["url"] for part in self._parts() if part["type"] == "image_url"]

    @property
    def purpose(self):
        """write, rewrite, condense, correct or perceive."""
        usual = "write" if "Instruction: " in self.text else "perceive"
        return next((name for words, name in _PURPOSES.items() if words in self.text), usual)


class Scripted:
    def __init__(self, script, key=None, model="scripted", any_model=False):
        self.script, self.key, self.model, self.any_model = script, key, model, any_model
        self.requests, self.greetings = [], []
        self.greeting = "OK"
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def policy(self, program="once", **keys):
        """A study's entry for a policy that uses this endpoint."""
        return {"program": program, "model": self.model, "url": self.url, **keys}

    def answer(self, request):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return Fault(401, f"Incorrect API key: {request.headers.get('Authorization')}")
        route = request.path.partition("?")[0]
        if route == "/v1/models":
            return {"object": "list", "data": [{"id": self.model, "object": "model"}]}
        if route != "/v1/chat/completions":
            return Fault(404, "File Not Found")
        if request.body["model"] != self.model and not self.any_model:
            return Fault(404, f"The model `{request.body['model']}` does not exist.")
        if request.text == GREETING:
            self.greetings.append(request)
            return self.greeting(request) if callable(self.greeting) else self.greeting
        with self._lock:
            self.requests.append(request)
            count = len(self.requests)
        if callable(self.script):
            return self.script(request)
        return self.script[min(count, len(self.script)) - 1]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        answer = self.server.scripted.answer(Request(self.path, dict(self.headers), body))
        if answer is HANG_UP:
            return
        status, headers = 200, {}
        if isinstance(answer, Fault):
            status, headers = answer.status, answer.headers
            answer = {"error": {"message": answer.message, "type": "error", "code": status}}
        if isinstance(answer, str):
            answer = completion(answer)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
