import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from robotrial.protocols.transport import http
from robotrial.protocols.transport.endpoint import Endpoint


class WithoutALength(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"{}")


@pytest.mark.parametrize("kept", [None, http.KeepAlive()], ids=["own", "kept"])
def test_a_body_may_end_with_its_connection(kept):
    with HTTPServer(("127.0.0.1", 0), WithoutALength) as server:
        endpoint = Endpoint(f"http://127.0.0.1:{server.server_port}", 60, 60)
        for _ in range(2):
            threading.Thread(target=server.handle_request, daemon=True).start()
            assert http.request(endpoint, "/", time.monotonic() + 60, kept=kept) == (200, b"{}")
