"""A LeRobot checkpoint as a whole policy: a client that takes its preset from the files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from robotrial.checkpoints.inputs import match
from robotrial.checkpoints.keys import CheckpointEntry
from robotrial.checkpoints.training import differences
from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.core.policy import Briefing, Needs, Query
from robotrial.protocols.client import Client, Erred
from robotrial.protocols.description import described
from robotrial.protocols.lerobot.client import LeRobot
from robotrial.protocols.preset import Preset
from robotrial.protocols.transport.arrays import reply_map, unpack_json
from robotrial.protocols.transport.connection import Mismatch
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial.protocols.transport.http import request
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Offer
from robotrial_hosts.lerobot_server.files import Checkpoint


class CheckpointClient(Client):
    """`fit` it to a host. Its endpoint gets a URL once its server is started."""

    protocol: LeRobot

    def __init__(
        self,
        checkpoint: Checkpoint,
        sha256: str,
        options: Mapping[str, Any],
        choices: CheckpointEntry,
        endpoint: Endpoint,
    ) -> None:
        config = checkpoint.config
        rows = config.get("n_action_steps", config.get("chunk_size", 1))
        rows = 1 if checkpoint.remembers or rows is None else rows
        if type(rows) is not int or rows < 1:
            raise InputError(f"n_action_steps must be a whole number from 1, not {rows!r}")
        preset = Preset(protocol="lerobot", action="host", rows=1, text="task")
        update = {"rows": rows, "image_size": choices.image_size}
        super().__init__(LeRobot(preset.model_copy(update=update), endpoint))
        self.checkpoint, self.sha256, self.options = checkpoint, sha256, options
        self.most_rows = rows
        self.cautions: list[str] = []
        self.choices = choices
        self._fitted: tuple[Offer, ActionMeaning] | None = None

    def fit(self, offer: Offer) -> None:
        if self._fitted and self._fitted[0] is offer:
            return
        given = self.choices
        images, state, action = match(
            self.checkpoint, offer, given.images, given.state, given.action
        )
        self.protocol.preset = self.preset.model_copy(update={"images": images, "state": state})
        self.cautions = self._compare_sizes(offer.image_sizes)
        for kind, words in differences(self.checkpoint, offer, state):
            if kind not in given.allow_other:
                raise InputError(
                    f"the checkpoint was not trained for this robot's settings: {words}.\nIf you "
                    f"mean to run it so, give the policy 'allow_other: [{kind}]'"
                )
            self.cautions.append(
                f"A checkpoint is allowed to run though {words.partition(';')[0]}."
            )
        self._fitted = offer, action

    def rows_at_most(self) -> int:
        return self.most_rows

    def rows_for_sure(self) -> int:
        """Only once it is loaded does it know that it gives more than one row a query."""
        if self.endpoint.url:
            self.connect()
            self.close()
        return self.needs().rows

    def end_attempt(self) -> None:
        """So that its server may give the room to another checkpoint."""
        self.close()

    def needs(self) -> Needs:
        return replace(super().needs(), actions=self._fitted and (self._fitted[1],))

    def connect(self) -> dict[str, str]:
        facts = self._load()
        rows = min(facts["n_action_steps"], self.most_rows)
        self.protocol.preset = self.preset.model_copy(update={"rows": rows})
        return described(facts, self.endpoint.quote)

    def warm_up(self, query: Query) -> Floats | None:
        """One that cannot answer at all is bad input, and is not to score nought."""
        try:
            self._compare_sizes({name: image.shape[:2] for name, image in query.images.items()})
            return self._actions(query, self.endpoint.warmup_s, "warmup_s")
        except (Erred, PolicyFailure) as error:
            raise InputError(
                f"the checkpoint cannot answer this host's observation: {error}; check that it "
                "runs under lerobot-eval with this 'python'"
            ) from None
        finally:
            self.close()

    def reset(self, briefing: Briefing) -> None:
        super().reset(briefing)
        try:
            self._load()
        except InputError as error:
            raise Outage(str(error)) from None

    def check_rtc(self) -> None:
        """Raises `InputError` unless the policy has real-time chunking."""
        self._load(b'{"rtc": true}')

    def continue_from(self, unplayed: int, delay: int) -> None:
        """Has the next reply agree with the last `unplayed` rows of the one before it, of which
        `delay` are expected to be executed before it comes."""
        self.protocol.rtc = {"unplayed": unplayed, "delay": delay}

    def _load(self, body: bytes = b"{}") -> dict[Any, Any]:
        """The server then keeps it in memory until `close`."""
        self.close()
        self.protocol.asked = 0
        with self.call(self.endpoint.warmup_s, "warmup_s") as deadline:
            _, content = request(self.endpoint, "/load", deadline, body, kept=self.protocol.kept)
            facts = reply_map(unpack_json(content, arrays=False))
            if "mismatch" in facts:
                raise Mismatch(str(facts["mismatch"]))
            if facts.get("checkpoint_sha256") != self.sha256:
                raise Mismatch("the server holds another checkpoint")
        return facts

    def _compare_sizes(self, sizes: Mapping[str, Sequence[int]]) -> list[str]:
        """LeRobot does not, and a convolutional policy runs on any size, only worse."""
        cautions = []
        for each in self.checkpoint.inputs:
            camera = self.preset.images.get(each.key, "")
            if camera not in sizes or self.choices.image_size:
                continue
            if (size := tuple(sizes[camera])) == each.shape:
                continue
            words = (
                f"lists {each.key} at {each.shape[0]} × {each.shape[1]} pixels, and the host's "
                f"{camera} has {size[0]} × {size[1]}"
            )
            if not self.checkpoint.resizes:
                raise InputError(
                    f"the checkpoint {words}. Have the host render that size, or add 'image_size: "
                    f"{list(each.shape)}' to resize the images, or 'image_size: {list(size)}' to "
                    "send them as they are"
                )
            cautions.append(f"A checkpoint {words}. The policy resizes them itself.")
        return cautions
