"""A script that drives nothing and notes what happens to it, and a camera on loopback."""

import io
import json
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image, ImageDraw

from robotrial.manual.watcher import is_alive

DRIVE = """
import json, os, signal, subprocess, sys, time

def note(what, **more):
    with open("notes.jsonl", "a") as file:
        file.write(json.dumps({"what": what, "at": time.monotonic(), **more}) + "\\n")

def stopped(number, _):
    note("signal", number=number)
    # Nothing kills it, so it must not wait for ever on a test that has failed.
    until = time.monotonic() + 300
    while mode == "stubborn" and not os.path.exists("release") and time.monotonic() < until:
        time.sleep(0.02)
    time.sleep(0.2)
    note("gone")
    os._exit(130)

mode = sys.argv[1]
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, stopped)
if mode == "daemon":
    subprocess.Popen([sys.executable, "-S", __file__, "plain"], start_new_session=True)
    time.sleep(120)
if mode == "chatty":
    assert sys.stdin.isatty() and not sys.stdin.read()
    print("x" * 6_000_000)
if mode == "parent":
    subprocess.Popen([sys.executable, "-S", __file__, "plain"]).wait()
told = {k: v for k, v in os.environ.items() if k.startswith("ROBOTRIAL_")}
note("began", words=sys.argv[2:], told=told, group=os.getpgrp())
print("loading the secret weights", *sys.argv[2:])
if mode == "unplugged":
    sys.exit("no such port")
time.sleep(1 if mode == "slow" else 0)
note("ready")
print("driving", file=sys.stderr)
if mode in ("done", "crash"):
    sys.exit(3 * (mode == "crash"))
time.sleep(120)
"""


def command(mode, words=""):
    return f"{sys.executable} -S drive.py {mode} {words}".strip()


def write_study(folder, policies, host=(), task=(), **keys):
    (folder / "drive.py").write_text(DRIVE)
    cup = {"name": "cup", "instruction": "put the cup on the saucer", "max_steps": 9, **dict(task)}
    study = {"host": {"type": "manual", **dict(host)}, "policies": policies, "tasks": [cup]}
    (folder / "study.yaml").write_text(json.dumps({**study, "scenes": 1, **keys}))
    return folder / "study.yaml"


def notes(folder, *kinds):
    path = folder / "notes.jsonl"
    found = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
    return [each for each in found if each["what"] in kinds or not kinds]


def any_running(folder):
    return any(is_alive(each["group"]) for each in notes(folder, "began"))


@contextmanager
def camera():
    """The URL of a stream of JPEG frames, and an event that unplugs it while it is set."""
    unplugged = threading.Event()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while not unplugged.wait(0.03):
                    picture, jpeg = Image.new("RGB", (320, 240), (200, 170, 120)), io.BytesIO()
                    x = 20 * time.monotonic() % 260
                    ImageDraw.Draw(picture).ellipse((x, 90, x + 60, 150), "navy")
                    picture.save(jpeg, "JPEG")
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}"
                    self.wfile.write(f"{head}\r\n\r\n".encode() + jpeg.getvalue() + b"\r\n")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/video", unplugged
        finally:
            unplugged.set()
            server.shutdown()
