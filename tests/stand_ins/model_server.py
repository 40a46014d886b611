"""A stand-in for a model server, which starts at once: model_server.py NAME SPEED PORT

It speaks our LeRobot server's protocol, and turns the first joint at a constant speed. It notes in
`journal` when it starts and ends. A file NAME.crash, NAME.hang or NAME.broken has it do that once
it has answered so many queries as the file says. Only `broken` lasts, and it fails every start.
"""

import base64
import json
import os
import signal
import struct
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NAME, SPEED, PORT = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
ROWS = base64.b64encode(struct.pack("<32f", *[SPEED, 0, 0, 0, 0, 0, 0, 0] * 4)).decode()
answered = 0


def note(what):
    with open("journal", "a") as journal:
        journal.write(f"{what} {NAME} {os.getpid()}\n")


def is_due(fault):
    path = Path(f"{NAME}.{fault}")
    return path.exists() and int(path.read_text()) <= answered


class Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def do_GET(self):
        self.reply({"action_size": 8})

    def do_POST(self):
        global answered
        self.rfile.read(int(self.headers["Content-Length"]))
        if is_due("broken"):
            Path(f"{NAME}.broken").write_text("0")
            os._exit(1)
        for fault in filter(is_due, ("crash", "hang")):
            Path(f"{NAME}.{fault}").unlink()
            os.kill(os.getpid(), signal.SIGKILL if fault == "crash" else signal.SIGSTOP)
            time.sleep(600)
        answered += 1
        self.reply({"actions": {"__numpy__": ROWS, "dtype": "<f4", "shape": [4, 8]}})

    def reply(self, content):
        body = json.dumps({"protocol": "lerobot", **content}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


print(f"loading the weights of {NAME}")
if is_due("broken"):
    sys.exit("CUDA out of memory")
signal.signal(signal.SIGTERM, lambda *_: (note("end"), os._exit(0)))
note("start")
ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
