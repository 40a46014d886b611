"""Taking a correction in a terminal."""

from robotrial.console import debrief, phrases
from robotrial.console.terminal.dialogue import Dialogue
from robotrial.console.terminal.keyboard import ENTER
from robotrial.programs.teaching.corrector import CorrectionRequest, SavedSkill

_LAST_CALLS = 20


def ask_correction(talk: Dialogue, request: CorrectionRequest) -> str | None:
    _show(talk, request)
    trace = debrief.trace(request.transcript)
    choices = {ENTER: "type a correction", "g": debrief.give_up(request).lower()}
    if len(trace) > _LAST_CALLS:
        choices["t"] = "the whole trace"
    talk.keyboard.discard()
    # The line comes before the choices, or the first letters of a correction would be keys.
    while not (text := talk.ask(f"{debrief.QUESTION} (empty for other choices)", pasted=True)):
        key = talk.choose(choices)
        if key == "t":
            talk.say("\n".join(trace))
        elif key == "g":
            talk.say(f"{debrief.give_up(request)}? It cannot be taken up again.", "bold")
            talk.keyboard.discard(phrases.QUIET_S)
            if talk.choose({"y": "yes", "b": "back"}) == "y":
                return None
    return text


def show_skill(talk: Dialogue, skill: SavedSkill) -> None:
    talk.say()
    talk.point_to("Saved the skill", skill.path)
    talk.say(skill.text.strip())
    talk.say(f"\n{debrief.EDIT}")
    talk.keyboard.discard()
    talk.choose({ENTER: "go on"})


def _show(talk: Dialogue, request: CorrectionRequest) -> None:
    transcript = request.transcript
    talk.say(debrief.ending(request))
    if warning := debrief.blinding(request):
        talk.say(warning, "bold yellow")
    talk.say("\nProgram", "bold")
    talk.say(debrief.program(transcript))
    trace = debrief.trace(transcript)
    cut = f" (the last {_LAST_CALLS} of {len(trace)} calls)" if len(trace) > _LAST_CALLS else ""
    talk.say(f"\nTrace{cut}", "bold")
    talk.say("\n".join(trace[-_LAST_CALLS:]))
    if transcript.printed:
        talk.say("\nPrinted", "bold")
        talk.say(transcript.printed.rstrip())
    if transcript.error:
        talk.say(f"\nError: {transcript.error}", "bold red")
    talk.say()
    for earlier in transcript.corrections:
        talk.say(f"Earlier correction: {earlier}")
    if request.video:
        talk.point_to("Replay", request.video)
    talk.say("\n".join(debrief.standing(request)), "bold")
