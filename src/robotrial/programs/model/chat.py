"""A language model behind an OpenAI-compatible endpoint: retries, blame, and a log of requests."""

import difflib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

from robotrial.core.errors import InputError, Outage
from robotrial.programs.model import completions, transport
from robotrial.programs.model.completions import Completion
from robotrial.programs.model.transport import Dropped, Response, Stop
from robotrial.programs.transcript import Exchange, Message, Purpose
from robotrial.protocols.client import Erred
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.study.privacy.withheld import withhold_real_paths
from robotrial_hosts.api import Image

WAITS_S = (1.0, 2.0, 4.0)
"""Before each further try of one request, unless the server says how long to wait."""
MOST_WAIT_S = 60.0
GREETING = "Reply with the one word OK."
_NO_IMAGES = re.compile(r"(image|vision|multi-?modal).{0,40}support|not.{0,20}multi-?modal", re.I)
_SHORTEST_KEY = 8
"""Local servers take placeholders such as `x`, and blanking those out would corrupt a program."""


class Refused(Erred):
    """The server understood the request and declined it, so another try would do no better."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(f"HTTP {status}: {words}")
        self.status = status


class NoImages(Refused):
    """The server declined a request for the images in it."""


@dataclass(frozen=True)
class Sampling:
    model: str
    max_tokens: int | None = None
    temperature: float | None = None


class Chat:
    def __init__(self, endpoint: Endpoint, sampling: Sampling) -> None:
        self.endpoint = replace(endpoint, url=completions.base_url(endpoint.url))
        self.sampling = sampling
        self.seed: int | None = None
        self.stopped: Stop = transport.never
        """Polled during each wait. True ends it with `Stopped`."""
        self._limit_key, self._takes_seed = "max_tokens", True
        self._tries = 0

    def greet(self, with_image: bool) -> dict[str, str]:
        """One short request, which shows that the key, the model and the settings are accepted.
        Its token limit is the trials', since a model may have to reason before it says a word."""
        message = [Message(role="user", text=GREETING)]
        remedy = ""
        try:
            answer = self._complete(message, (), reconnect=False)
            if with_image:
                remedy = (
                    "; 'perception: vlm' and 'corrections: model' need a model that takes images"
                )
                self._complete(message, [np.full((64, 64, 3), 128, np.uint8)], reconnect=False)
        except Refused as error:
            raise InputError(self._about(error) + (remedy or self._remedy(error))) from None
        except Outage as error:
            raise Outage(self._about(error) + remedy) from None
        served, asked = self._models(), self.sampling.model.casefold()
        # llama.cpp answers to any name, and the report would then credit the wrong model.
        if len(served) == 1 and asked not in (only := served[0].casefold()) and only not in asked:
            raise InputError(
                f"{self.endpoint.address} serves {self.endpoint.quote(served[0])!r} alone, "
                "whatever model is asked for; put that name in 'model', or start it with yours"
            )
        return {"model": self.endpoint.quote(answer.model)} if answer.model else {}

    def ask(
        self,
        purpose: Purpose,
        messages: Sequence[Message],
        images: Sequence[Image],
        log: list[Exchange],
    ) -> Exchange:
        """The images go with the last message. `log` gets the exchange even if no answer comes."""
        kept = [each.model_copy(update={"text": self._clean(each.text)}) for each in messages]
        kept[-1] = kept[-1].model_copy(update={"images": len(images)})
        began_s, self._tries = time.monotonic(), 0
        outcome: dict[str, Any] = {"error": "interrupted"}
        try:
            answer = self._complete(kept, images, reconnect=True)
            outcome = {
                "reply": withhold_real_paths(self._clean(answer.text)),
                "reasoning": withhold_real_paths(self._clean(answer.reasoning)),
                "finish_reason": answer.finish_reason and self._clean(answer.finish_reason),
                "prompt_tokens": answer.prompt_tokens,
                "completion_tokens": answer.completion_tokens,
            }
        except Outage as error:
            outcome = {"error": self._about(error)}
            error.args = (outcome["error"],)
            raise
        finally:
            log.append(
                Exchange(
                    purpose=purpose,
                    model=self.sampling.model,
                    messages=tuple(kept),
                    latency_s=time.monotonic() - began_s,
                    tries=self._tries,
                    seed=self.seed if self._takes_seed else None,
                    **outcome,
                )
            )
        return log[-1]

    def _complete(
        self, messages: Sequence[Message], images: Sequence[Image], reconnect: bool
    ) -> Completion:
        """A busy server is always waited for, and one that is away only with `reconnect`."""
        wire: list[dict[str, Any]] = [{"role": m.role, "content": m.text} for m in messages]
        wire[-1]["content"] = completions.content(messages[-1].text, images)
        waits = iter(WAITS_S)
        while True:
            asked_s, kind = None, Outage
            try:
                response = self._post(wire)
            except Dropped as error:
                if not reconnect:
                    raise
                problem = str(error)
            else:
                if done := completions.read_completion(response.status, response.body):
                    return done
                words, asked_s = completions.read_error(response.body), response.retry_after_s
                if response.status in (400, 422) and self._adapts_to(words):
                    continue
                # llama.cpp says so with a 500, which would otherwise pass for an outage.
                if images and response.status in (400, 415, 422, 500) and _NO_IMAGES.search(words):
                    raise NoImages(response.status, words)
                if response.status in (401, 403):
                    # Its words may hold a part of the key, which nothing here would recognise.
                    raise Refused(response.status, "access is refused")
                if 300 <= response.status < 500 and response.status not in (408, 409, 429):
                    raise Refused(response.status, words)
                what = "no completion" if response.status == 200 else f"HTTP {response.status}"
                problem, kind = f"{what}: {words}", Erred if response.status == 500 else Outage
            if asked_s and asked_s > MOST_WAIT_S:
                raise Outage(f"{problem} (it asks for a wait of {asked_s:.0f} s)")
            if (wait_s := next(waits, None)) is None:
                raise kind(problem)
            transport.pause(wait_s if asked_s is None else asked_s, self.stopped)

    def _post(self, messages: list[dict[str, Any]]) -> Response:
        self._tries += 1
        settings = {
            self._limit_key: self.sampling.max_tokens,
            "temperature": self.sampling.temperature,
            "seed": self.seed if self._takes_seed else None,
        }
        body: dict[str, Any] = {"model": self.sampling.model, "messages": messages}
        body |= {key: value for key, value in settings.items() if value is not None}
        return transport.request(self.endpoint, completions.ROUTE, body, self.stopped)

    def _adapts_to(self, refusal: str) -> bool:
        """OpenAI's reasoning models have another name for the limit, and some take no seed."""
        if self._limit_key == "max_tokens" and "'max_completion_tokens' instead" in refusal:
            self._limit_key = "max_completion_tokens"
        elif self._takes_seed and self.seed is not None and re.search(r"['\"`]seed['\"`]", refusal):
            self._takes_seed = False
        else:
            return False
        return True

    def _models(self) -> list[str]:
        """Empty if the server does not list them."""
        try:
            response = transport.request(self.endpoint, "/models", None, self.stopped)
        except Outage:
            return []
        return completions.read_models(response.body)

    def _remedy(self, error: Refused) -> str:
        if error.status in (401, 403):
            if self.endpoint.api_key:
                return "; check the key in the variable that 'api_key_env' names, and its rights"
            return "; put the key in an environment variable, and name that in 'api_key_env'"
        models = self._models()
        if models and self.sampling.model not in models:
            near = difflib.get_close_matches(self.sampling.model, models, n=5, cutoff=0)
            names = self.endpoint.quote(", ".join(near))
            return f"; set 'model' to one that it serves, such as {names}"
        if error.status in (400, 422):
            return "; check 'model', 'temperature' and 'max_tokens'"
        return "; check 'model', and that 'url' is the API's base, which usually ends in /v1"

    def _about(self, error: Outage) -> str:
        return f"{self.endpoint.address}: {self.endpoint.quote(str(error))}"

    def _clean(self, text: str) -> str:
        """Text without the key, should a server echo it, and fit for a UTF-8 file."""
        url = urlsplit(self.endpoint.url)
        secrets = [self.endpoint.api_key or "", unquote(url.password or url.username or "")]
        for secret in (*secrets, *(value for _, value in parse_qsl(url.query))):
            if len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, "***")
        return text.encode(errors="replace").decode()
