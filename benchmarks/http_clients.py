"""The CPU time of one query over HTTP, through robotrial's client and through httpx.

    python benchmarks/http_clients.py

The server is another process on loopback. Packing the images is the same for both, and is left out.
"""

import multiprocessing
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np

from robotrial.protocols.transport import arrays, http
from robotrial.protocols.transport.endpoint import Endpoint

IMAGES = {(1, 96, 96, 3): 500, (2, 256, 256, 3): 200, (2, 720, 1280, 3): 30}
"""With how many queries are timed."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n" + bytes(1000))


def cpu_ms(ask, count):
    ask()
    began_s = time.process_time()
    for _ in range(count):
        ask()
    return 1000 * (time.process_time() - began_s) / count


def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/act"
    for shape, count in IMAGES.items():
        body = arrays.pack_json({"images": np.zeros(shape, np.uint8)})
        for name, kept in (("keep-alive", http.KeepAlive()), ("close", None)):
            deadline = time.monotonic() + 600
            ours = partial(http.inference, Endpoint(url, 60, 60), body, deadline, kept=kept)
            with httpx.Client(trust_env=False, headers={"Connection": name}) as client:
                theirs = cpu_ms(partial(client.post, url, content=body), count)
            print(f"{shape}, {name}: robotrial {cpu_ms(ours, count):.2f} ms, httpx {theirs:.2f} ms")


if __name__ == "__main__":
    main()
