"""The chat completions format, as OpenAI defines it and as compatible servers vary it."""

import base64
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

import PIL.Image
from pydantic import BaseModel, Field, ValidationError, WrapValidator

from robotrial.core.errors import InputError
from robotrial_hosts.api import Image

ROUTE = "/chat/completions"
_EXAMPLE = "http://127.0.0.1:8080/v1"
_THOUGHT = re.compile(r"\A(.*)(?:</think(?:ing)?>|\[/THINK\])", re.DOTALL)
"""Some chat templates open the block in the prompt, so that the reply holds only its end."""
_THINKING = re.compile(r"\A\s*(?:<think(?:ing)?>|\[THINK\])")
_LENGTH = ("length", "max_tokens", "model_length")
"""The standard's word for a reply that its token limit cut off, and what other servers say."""
_NO_ROOM = "max_tokens or model output limit was reached"
"""OpenAI's HTTP 400, when a model has spent the whole limit on its reasoning."""


def base_url(url: str) -> str:
    """What the routes are joined to. Errors never repeat the URL: it may hold a secret."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if not parts.hostname or parts.port == 0 or not url.isprintable() or " " in url:
            raise ValueError
        parts.hostname.encode("idna")
    except ValueError:
        raise InputError(f"'url' needs a host and a port up to 65535, as in {_EXAMPLE}") from None
    if parts.scheme not in ("http", "https"):
        raise InputError(f"a model's 'url' starts with http:// or https://, as in {_EXAMPLE}")
    path = parts.path.rstrip("/")
    if not (path.endswith(ROUTE) or re.search(r"/v\d", path)):
        path += "/v1"
    return parts._replace(path=path.removesuffix(ROUTE), fragment="").geturl()


def content(text: str, images: Sequence[Image]) -> str | list[dict[str, Any]]:
    """Plain text where that will do, since a server without vision may take nothing else."""
    if not images:
        return text
    pictures = [{"type": "image_url", "image_url": {"url": _data_url(each)}} for each in images]
    return [*pictures, {"type": "text", "text": text}]


def _data_url(image: Image) -> str:
    jpeg = io.BytesIO()
    PIL.Image.fromarray(image).save(jpeg, "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()


def _or_none(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


_Aside = WrapValidator(_or_none)
"""What an answer is still good without, in whatever form a server sends it."""


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: Annotated[str | None, _Aside] = None
    reasoning_content: Annotated[str | None, _Aside] = None
    """As llama.cpp names it. vLLM has `reasoning`."""
    reasoning: Annotated[str | None, _Aside] = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: Annotated[str | None, _Aside] = None


_Tokens = Annotated[int, Field(ge=0, lt=2**31)]


class _Usage(BaseModel):
    prompt_tokens: _Tokens | None = None
    completion_tokens: _Tokens | None = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | None, _Aside] = None
    model: Annotated[str | None, _Aside] = None


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str
    finish_reason: str | None
    prompt_tokens: int | None
    completion_tokens: int | None
    model: str | None


def read_completion(status: int, body: bytes) -> Completion | None:
    """None if the answer is no completion, or says that the server broke off."""
    if status == 400 and _NO_ROOM in read_error(body):
        return Completion("", "", "length", None, None, None)
    if status != 200:
        return None
    try:
        whole = _Body.model_validate(_json(body))
    except ValidationError:
        return None
    message, finish = whole.choices[0].message, whole.choices[0].finish_reason
    if finish in ("error", "abort"):
        return None
    if finish and finish.lower() in _LENGTH:
        finish = "length"
    text = message.content or message.refusal or ""
    if not isinstance(text, str):
        text = "".join(part.text or "" for part in text if part.type == "text")
    thought = message.reasoning_content or message.reasoning or ""
    if closed := _THOUGHT.match(text):
        thought, text = thought + closed[1], text[closed.end() :].lstrip()
    elif _THINKING.match(text):
        thought, text = thought + text, ""
    usage = whole.usage or _Usage()
    thought = _THINKING.sub("", thought).strip()
    return Completion(
        text, thought, finish, usage.prompt_tokens, usage.completion_tokens, whole.model
    )


def read_error(body: bytes) -> str:
    """The server's own words, from any of the places where servers put them."""
    said = _json(body)
    said = said[0] if isinstance(said, list) and said else said
    for key in ("error", "detail", "message"):
        if isinstance(said, dict) and said.get(key):
            said = said[key]
    return body.decode(errors="replace") if said is None else str(said)


def read_models(body: bytes) -> list[str]:
    said = _json(body)
    listed = said.get("data") if isinstance(said, dict) else None
    models = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    return [each["id"] for each in models if isinstance(each.get("id"), str)]


def _json(body: bytes) -> Any:
    """A reply that is cut inside a character leaves half of it, which no UTF-8 file can hold."""
    try:
        text = json.dumps(json.loads(body.decode("utf-8-sig", "replace")), ensure_ascii=False)
        return json.loads(text.encode(errors="replace"))
    except (ValueError, RecursionError):
        return None
