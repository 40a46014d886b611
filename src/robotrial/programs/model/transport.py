"""One HTTP request that ends at its deadline, or as soon as the operator stops the rollout."""

import asyncio
import math
import re
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from robotrial.core.errors import Outage, Stopped
from robotrial.protocols.transport.endpoint import Endpoint

MAX_BODY_BYTES = 4 * 2**20
_CONNECT_S = 10.0
_POLL_S = 0.05

Stop = Callable[[], bool]


def never() -> bool:
    return False


class Dropped(Outage):
    """The server could not be reached, or hung up. Unlike a slow one, it is worth another try."""


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    retry_after_s: float | None


def request(endpoint: Endpoint, route: str, body: Any, stopped: Stop) -> Response:
    """A POST of JSON, or a GET if `body` is None. Redirects are not followed."""
    over = threading.Event()
    # On a thread of its own, as a notebook's thread has an event loop already.
    pool = ThreadPoolExecutor(1)
    future: Future[Response] = pool.submit(asyncio.run, _until(over, endpoint, route, body))
    deadline = time.monotonic() + endpoint.timeout_s
    try:
        while not wait([future], _POLL_S).done:
            if stopped():
                raise Stopped
            if time.monotonic() > deadline:
                raise Outage(
                    f"no answer within {endpoint.timeout_s:g} s; "
                    "if the model is only slow, raise reply_timeout_s"
                )
        return future.result()
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise Dropped(
            f"cannot connect ({error or 'no answer'}); start the server, or correct 'url'"
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        raise Dropped(f"the connection broke ({str(error) or type(error).__name__})") from None
    finally:
        over.set()
        pool.shutdown(wait=False)


def pause(seconds: float, stopped: Stop) -> None:
    until = time.monotonic() + seconds
    while not stopped():
        if (left_s := until - time.monotonic()) <= 0:
            return
        time.sleep(min(left_s, _POLL_S))
    raise Stopped


async def _until(over: threading.Event, endpoint: Endpoint, route: str, body: Any) -> Response:
    """Returning cancels the request and hangs up, which tells the server to stop generating."""
    task = asyncio.create_task(_send(endpoint, route, body))
    while not task.done():
        if over.is_set():
            raise Stopped
        await asyncio.wait([task], timeout=_POLL_S)
    return task.result()


async def _send(endpoint: Endpoint, route: str, body: Any) -> Response:
    parts = urlsplit(endpoint.url)
    url = parts._replace(path=parts.path + route).geturl()
    # A compressed answer would be expanded before its size could be checked.
    headers = {"Accept-Encoding": "identity"}
    if endpoint.api_key:
        headers["Authorization"] = f"Bearer {endpoint.api_key}"
    async with (
        httpx.AsyncClient(
            headers=headers,
            timeout=httpx.Timeout(None, connect=_CONNECT_S),
            verify=_certificates(),
            # A lab's proxy is for hosted models, and cannot reach this machine's own server.
            trust_env=parts.hostname not in ("127.0.0.1", "localhost", "::1"),
        ) as client,
        client.stream("GET" if body is None else "POST", url, json=body) as response,
    ):
        if re.search("gzip|deflate|br|zstd", response.headers.get("content-encoding", "")):
            raise Outage("the answer is compressed, though it was asked for plain")
        content = bytearray()
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > MAX_BODY_BYTES:
                raise Outage(f"the answer is larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
    return Response(response.status_code, bytes(content), _retry_after_s(response.headers))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _retry_after_s(headers: httpx.Headers) -> float | None:
    """The header holds seconds or a date (RFC 9110, section 10.2.3)."""
    text = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(text)
        seconds = mktime_tz(date) - time.time() if date else float(text)
        return max(seconds, 0.0) if math.isfinite(seconds) else None
    return None
