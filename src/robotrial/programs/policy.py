"""The policy that has a language model write a program, and then runs it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import JsonValue

from robotrial.core.errors import Finished, InputError, Outage, PolicyFailure, Stopped
from robotrial.core.policy import Briefing, ManagedPolicy, Needs, Query
from robotrial.programs import execution, perception, prompts
from robotrial.programs.execution import Execution
from robotrial.programs.model.chat import Chat, NoImages
from robotrial.programs.model.transport import Stop, never
from robotrial.programs.replies import correction_in, program_in, skill_in
from robotrial.programs.sandbox import Limits
from robotrial.programs.teaching.skills import Skill
from robotrial.programs.transcript import Call, Exchange, Message, Purpose, Transcript
from robotrial.study.privacy.withheld import withhold_real_paths, withhold_text
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Image, Offer

_Record = TypeVar("_Record", Call, Transcript)

SETTLING_STEPS = 30
"""Waited after a program's last line, so that what it has just let go of can come to rest."""
_SEEDS = 2**31
"""Some servers read the seed as a signed 32-bit number."""


class ProgramPolicy(ManagedPolicy):
    """An attempt is `reset`, `write`, `act` until it raises `Finished`, and `close`."""

    _written: Transcript
    _exchanges: list[Exchange]
    _execution: Execution | None
    _settled_steps: int

    def __init__(
        self,
        chat: Chat,
        back_end: str,
        options: Mapping[str, Any],
        limits: Limits,
        corrects_itself: bool = False,
    ) -> None:
        self.chat = chat
        self.perception = perception.build(back_end, options, self._perceive)
        self.library: Mapping[str, str] = {}
        """Each skill's text by its file's name. All of it enters every prompt."""
        self._limits = limits
        self._sends_images = corrects_itself or back_end == "vlm"
        self._corrected: tuple[Transcript, tuple[str, ...]] | None = None
        self._briefing = Briefing(execution.MEANING, 0)
        self._begin()

    @property
    def transcript(self) -> Transcript:
        """Of the latest attempt, as far as it got."""
        calls = self._execution.calls if self._execution else ()
        return _public(self._written).model_copy(
            update={
                "exchanges": tuple(self._exchanges),
                "calls": tuple(map(_public_call, calls)),
                "printed": withhold_real_paths(self._execution.printed) if self._execution else "",
            }
        )

    def needs(self) -> Needs:
        return execution.needs(self.perception)

    def fit(self, offer: Offer) -> None:
        self.perception.check(offer)

    def own_class(self) -> type:
        return type(self.perception)

    def connect(self) -> Mapping[str, str]:
        return self.chat.greet(with_image=self._sends_images)

    def is_up(self, meaning: ActionMeaning) -> bool:
        """Whether the model still answers its greeting."""
        try:
            self.connect()
        except (InputError, Outage):
            return False
        return True

    def warm_up(self, query: Query) -> None:
        """An interpreter that cannot start here must not be counted against the model."""
        empty = Execution("pass", self.perception, execution.MEANING, Limits())
        try:
            empty.advance(query)
        except PolicyFailure as error:
            raise InputError(f"programs cannot run on this machine: {error}") from error

    def reset(self, briefing: Briefing) -> None:
        self.close()
        self._begin()
        self._briefing = briefing
        self.chat.seed = briefing.seed % _SEEDS
        self.perception.reset(briefing)

    def write(self, instruction: str, stopped: Stop = never) -> None:
        """Asks the model for the program. `stopped` ends any wait for either, until `close`."""
        self.chat.stopped = stopped
        if self._corrected:
            earlier, corrections = self._corrected
            self._note(instruction=instruction, corrections=corrections)
            messages = prompts.rewrite(instruction, self.library, earlier, corrections)
        else:
            self._note(instruction=instruction)
            messages = prompts.write(instruction, self.library)
        purpose: Purpose = "rewrite" if self._corrected else "write"
        answer = self.chat.ask(purpose, messages, (), self._exchanges)
        try:
            source = program_in(answer.reply or "", answer.finish_reason)
        except PolicyFailure as error:
            self._note(error=str(error))
            raise
        self._note(program=source)
        meaning, seed = self._briefing.meaning, self._briefing.seed
        self._execution = Execution(source, self.perception, meaning, self._limits, seed)

    def act(self, query: Query) -> Floats:
        if self._execution is None:
            self.write(query.instruction)
        assert self._execution
        try:
            action = self._execution.advance(query, self.chat.stopped)
        except (Outage, Stopped):
            raise
        except Exception as error:
            ours = isinstance(error, PolicyFailure)
            self._note(
                error=str(error) if ours else f"a tool raised {type(error).__name__}: {error}"
            )
            raise
        if action is not None:
            return action
        if self._settled_steps == SETTLING_STEPS:
            raise Finished
        self._settled_steps += 1
        return self._execution.keep_still()

    def close(self) -> None:
        """Ends the program's process. The transcript stays."""
        self.chat.stopped = never
        if self._execution:
            self._execution.close()

    def correct(self, correction: str, earlier: Transcript | None = None) -> None:
        """Until `forget`, programs are rewritten from an attempt, by default the latest."""
        earlier = earlier or self.transcript
        self._corrected = earlier, (*earlier.corrections, correction)

    def forget(self) -> None:
        """The next program is written afresh, from the instruction and the library alone."""
        self._corrected = None

    def suggest(
        self, images: Sequence[Image], log: list[Exchange], earlier: Transcript | None = None
    ) -> str:
        """The model's correction of an attempt, from its frames. Empty if it gave none."""
        messages = prompts.correct(self.library, earlier or self.transcript)
        return correction_in(self.chat.ask("correct", messages, images, log))

    def condense(
        self, correction: str, log: list[Exchange], earlier: Transcript | None = None
    ) -> Skill:
        earlier = earlier or self.transcript
        answer = self.chat.ask(
            "condense", prompts.condense(self.library, earlier, correction), (), log
        )
        return skill_in(answer, correction, earlier.instruction)

    def _begin(self) -> None:
        self._written, self._exchanges = Transcript(), []
        self._execution, self._settled_steps = None, 0

    def _note(self, **fields: object) -> None:
        self._written = self._written.model_copy(update=fields)

    def _perceive(self, purpose: Purpose, text: str, images: Sequence[Image]) -> str:
        messages = [Message(role="user", text=withhold_real_paths(text))]
        try:
            answer = self.chat.ask(purpose, messages, images, self._exchanges)
        except NoImages:
            if self._sends_images:
                raise
            # A void would be tried again for ever, and the program's choice would never count.
            raise perception.ToolError("this model takes no images") from None
        if answer.finish_reason == "length":
            # A position in it may be a draft, and the arm would go there.
            raise perception.ToolError("the model's answer reached its token limit")
        return answer.reply or ""


def _public_call(call: Call) -> Call:
    values = {"arguments": _public_value(call.arguments), "result": _public_value(call.result)}
    return _public(call).model_copy(update=values)


def _public_value(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {withhold_real_paths(key): _public_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_public_value(item) for item in value]
    return withhold_real_paths(value) if isinstance(value, str) else value


def _public(record: _Record) -> _Record:
    """A user's perception may name a local path or address, which no bundle may hold."""
    if not record.error:
        return record
    return record.model_copy(update={"error": withhold_text(record.error)})
