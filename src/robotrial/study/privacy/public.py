"""The free text that a bundle or a report may hold: what is known to be harmless, and no more."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from robotrial.core.names import snake
from robotrial.core.registry import HOSTS
from robotrial.study.plan import PlannedHost, PlannedPolicy
from robotrial.study.privacy.withheld import (
    ADDRESS,
    LOCAL,
    SECRET,
    WITHHELD,
    is_credential,
    is_local,
    is_withheld,
    stored,
)

Place = tuple[str, ...]
"""Where a value stands, as `("policies", "mine", "options", "gain")` or `("host", "env")`."""
Change = Callable[[Place, Any], Any]

ERRORS, SERVER, COLUMNS = "errors", "server", "columns"

_DESCRIPTIVE = re.compile(
    r"(^|_)(checkpoint|model|model_(name|id|server)|repo_id|revision|commit|sha256|policy|variant"
    r"|architecture|backend|tokenizer|perception|embodiment(_tag)?|robot|dataset|suite|split|tasks?"
    r"|env|env_id|type|mode|method|sampler|scheduler|device|dtype|precision|version|cameras?"
    r"|(camera|env|task|robot|suite)_names?|units?|space|norm_tag"
    r"|(unnorm|norm|state|image|obs|action|success|reward)_key)$"
)
"""Settings whose value is a name for something."""
_OF_A_GREETING = re.compile(
    r"server|protocol|action|action_spec|clients|status|lerobot|torch|video_steps_back"
)
_SENSITIVE = re.compile(
    r"(^|_)(key|code|id|account|user|login|phone|tel|mobile|zip|salt|token|pin|pass|license)_?\d*$"
    r"|(^|_)(pass(word|wd|phrase|code)|secret|otp)"
)
"""A number under one of these is more likely to identify or admit someone than to measure."""
_EVERYDAY = re.compile(
    r"cpu|mps|cuda(:\d)?|b?float(16|32|64)|[bf][fp](16|32)|true|false|yes|no|on|off|none|auto"
    r"|default|left|right|fast|slow|low|medium|high|small|base|large|scene|wrist|v\d{1,2}",
    re.I,
)
_NAME = re.compile(r"(?:(?:gs|s3|hf)://)?[\w .,:/+()@-]{1,200}", re.A)
_NO_NAME = re.compile(
    r"@[\w-]+\.[a-z]|:.*@|passw|secret|(?<![a-z])(token|key|pin)[: ]|[\da-f]{8}(-[\da-f]{4}){3}-"
    r"|^(?!gs:|s3:|hf:)[a-z]+://",
    re.I,
)
"""A mail address, a login, a word that a credential follows, a UUID, or a stream's address."""
_STUMP = re.compile(
    rf"{SECRET}|{WITHHELD}|{ADDRESS}(/(act|api|chat|completions|infer|predict|ws|v\d|(?=$)))*"
)
_NUMBER = re.compile(r"-?\d{1,7}(\.\d{1,20})?(e-?\d{1,3})?")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ]\d\d?:\d\d(:[\d.]+)?(Z|[+-][\d:]{4,5})?)?")
_OUR_WORDS = re.compile(
    rf"({ADDRESS}:? )?("
    r"no answer within [\d.]+ s(; if the server is only slow, raise \w+_s)?"
    r"|nothing is listening there; start the server, or correct the port in 'url'"
    r"|the reply took [\d.]+ s, and timeout_s is [\d.]+"
    r"|the server (dropped the connection|(reports|refuses with) HTTP \d{3}|reports)"
    r"|the server (holds another model|now holds other weights|now declares another model)"
    r"|(it|a tool|connecting) raised"
    r"|the process crashed"
    r"(: (os\._exit\(-?\d+\)|Fatal Python error: (Segmentation fault|Aborted)))?"
    r"|its actions (have shape \([\d, ]*\), not \(rows, \d+\)|hold -?(nan|inf) at \[\d+, \d+\]"
    r"|are not numbers|do not form an array)"
    r"|the reply holds no program(: it has no fenced Python block)?"
    r"|the reply (ends inside its program|reached its token limit, so its program may be a draft)"
    r"(; the limit is 'max_tokens', or else the server's own)?"
    r"|the script failed \((exit status|signal) \d{1,3}\)"
    r"|the endpoint's content filter cut the reply short"
    r"|the program failed( (at|after) line \d+)?"
    r"|(the|the twin's|VLABench's) physics (blew up|diverged)"
    r"|Scene \d+ of [\w/-]+ cannot start, so it stays pending"
    r")"
)
"""How robotrial's own messages begin. Anyone's words may follow."""
_EXCEPTION = re.compile(r"(?<![\w-])(?:[A-Z][a-z]{1,14}){0,5}(?:Error|Exception)(?=: |$)")


def is_named(place: Place, names: Collection[str]) -> bool:
    """Whether `gain`, `mine.gain` or `mine.options` names this place: its parts, in order."""

    def within(name: str) -> bool:
        parts = iter(".".join(place).split("."))
        return all(part in parts for part in name.split("."))

    return any(map(within, names))


def changed(value: Any, place: Place, change: Change) -> Any:
    """With `change` made to each value that is no mapping. A list is one value."""
    if isinstance(value, dict):
        return {key: changed(item, (*place, key), change) for key, item in value.items()}
    return change(place, value)


def changed_host(host: PlannedHost, change: Change) -> PlannedHost:
    return host.model_copy(update={"options": changed(host.options, ("host",), change)})


def changed_policy(name: str, policy: PlannedPolicy, change: Change) -> PlannedPolicy:
    place, settings = ("policies", name), policy.settings
    free = settings.model_dump(include={settings.free} if settings.free else None)
    settings = settings.model_copy(update=changed(free, (*place, *settings.under), change))
    checkpoint = policy.checkpoint and change((*place, "checkpoint"), policy.checkpoint)
    return policy.model_copy(update={"settings": settings, "checkpoint": checkpoint})


def keys_of(place: Place) -> Place:
    """Without the policy's name, which may be anything."""
    return place[2:] if place[0] == "policies" else place[1:]


def stored_at(place: Place, value: Any, public: Collection[str] = ()) -> Any:
    """As the run's folder holds it."""
    kept = stored(value, keys_of(place))
    if SECRET in str(kept):
        # To name a whole policy or its options is not to mean the key among them.
        public = [name for name in public if is_named(place[-1:], [name.rpartition(".")[2]])]
    return value if is_named(place, public) and not any(map(is_local, _texts(value))) else kept


def published_at(place: Place, value: Any, public: Collection[str] = (), host: str = "") -> Any:
    """As a bundle or a report holds it. `host` is the type of the plan's host."""
    value = stored_at(place, value, public)
    return value if is_named(place, public) or _is_harmless(place, value, host) else WITHHELD


def published_error(text: str, public: Collection[str] = ()) -> str:
    """What robotrial itself said, and the class of the exception."""
    if ERRORS in public or not text:
        return text
    ours = match[0] if (match := _OUR_WORDS.match(text)) else ""
    raised = _EXCEPTION.findall(text, len(ours))[-1:]
    kept = " ".join(filter(None, [ours, *raised]))
    return text if kept == text else f"{kept}: {WITHHELD}".removeprefix(": ")


def _is_harmless(place: Place, value: Any, host: str) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_harmless(place, item, host) for item in value)
    if isinstance(value, dict):
        return all(_is_harmless((*place, key), item, host) for key, item in value.items())
    if value is None or value == "" or isinstance(value, bool):
        return True
    key, text = snake(place[-1]), str(value)
    if is_withheld(text):
        return bool(_STUMP.fullmatch(text)) or (text.startswith(LOCAL) and _is_stump_of_path(text))
    shipped = place[0] == "host" and len(place) == 2 and host in HOSTS
    greeted = keys_of(place)[0] == SERVER
    if shipped and key == "instruction":
        return True  # It is in every trial.
    described = place[0] != COLUMNS and (
        shipped or _DESCRIPTIVE.search(key) or (greeted and _OF_A_GREETING.fullmatch(key))
    )
    if not described and (_SENSITIVE.search(key) or is_credential(key)):
        return False
    if _NUMBER.fullmatch(text) or (not isinstance(value, str) and place[0] != COLUMNS):
        return True
    if described and re.fullmatch(r"sha256:[\da-f]{16}", text):
        return True  # The name of a `lerobot:` checkpoint.
    if described and key.endswith(("revision", "commit", "sha256")):
        return bool(re.fullmatch(r"[\da-f]{7,64}", text)) or _is_name(text)
    return bool(
        _DATE.fullmatch(text) or _EVERYDAY.fullmatch(text) or (described and _is_name(text))
    )


def _is_stump_of_path(text: str) -> bool:
    last = text.removeprefix(LOCAL)
    return not last or (stored(f"/a/b{last}", ()) == text and _is_name(last))


def _is_name(text: str) -> bool:
    """Words and numbers, as in `lerobot/smolvla_libero` or `PushT-v0`. A key is a jumble."""
    if not _NAME.fullmatch(text) or _NO_NAME.search(text):
        return False
    for word in re.findall(r"[A-Za-z\d]+", text):
        runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", word)
        if max(map(len, runs)) > 16 or (len(runs) > 4 and len(word) < 3.5 * len(runs)):
            return False
    return True


def _texts(value: Any) -> Sequence[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def local_place(name: str) -> Place:
    """Of an entry of a rerun's own options: `host`, `policies.NAME` or `policies.NAME.model`."""
    top, _, rest = name.partition(".")
    if not rest:
        return (top,)
    policy = rest.removesuffix(".model")
    return (top, policy, "options" if policy == rest else "model")
