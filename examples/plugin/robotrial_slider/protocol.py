"""JSON over HTTP, with arrays as nested lists: GET /about, POST /reset and POST /predict."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np

import robotrial


def encoded(fields):
    return json.dumps(fields, default=lambda array: array.tolist()).encode()


class PlainJson(robotrial.Protocol):
    schemes = ("http", "https")
    default_port = 9000
    usual_preset = "slider_json"

    def greet(self, deadline):
        return json.loads(self.request("/about", deadline))

    def reset(self, briefing, deadline):
        self.request("/reset", deadline, b"{}")

    def infer(self, query, deadline):
        body = encoded(self.shown(query) | self.constants)
        return json.loads(self.request("/predict", deadline, body))

    @classmethod
    def serve(cls, served, listener):
        server = HTTPServer(listener.getsockname(), Handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.served = listener, served
        server.serve_forever()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, self.server.served.facts)

    def do_POST(self):
        served = self.server.served
        try:
            fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/reset":
                served.reset()
                answer = {}
            else:
                images = {key: np.array(fields[key], np.uint8) for key in served.preset.images}
                answer = served.answer(fields | images)
        except Exception as error:
            self.reply(500, {"error": repr(error)})
        else:
            self.reply(200, answer)

    def reply(self, status, fields):
        body = encoded(fields)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, *arguments):
        """Queries come at every step, so only errors are logged."""
