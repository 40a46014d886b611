"""Invented transcripts and corrections for the runs of `synthetic`. No model wrote them."""

import shutil

from robotrial.designs.corrections.records import CORRECTED
from robotrial.programs.keys import Practised, Teaching
from robotrial.programs.teaching.log import LOG, Correction, GaveUp, Judged
from robotrial.programs.transcript import PROGRAM, Call, Exchange, Message, Transcript
from robotrial.store import files
from robotrial.store.records import End
from robotrial.store.run import read_run
from robotrial.study.plan import PlannedPolicy
from tests.synthetic import START, Take, make_plan, write_run

SKILLS = {"lower.md": "# Lower until contact\n\nOnly then let go.\n"}
TAUGHT = Teaching(
    budget=5, by="operator", practised={"suite/pick": Practised(rollouts=4, corrections=3)}
).with_library(SKILLS)


def planned(teaching=None, model="m-7b", privileged=False):
    return PlannedPolicy(
        kind="program",
        source="agent" if teaching else "once",
        settings={"model": model, "perception": "privileged" if privileged else "pixel"},
        privileged=privileged,
        teaching=teaching,
    )


AGENTS = {"bare": planned(Teaching(by="operator")), "taught": planned(TAUGHT)}


def transcript(program="go_home()\nset_gripper(0.02)\n", tokens=(100, 20), wait_s=2.0, **more):
    exchange = Exchange(
        purpose="write",
        model="m-7b",
        messages=(Message(role="system", text="You write."), Message(role="user", text="Do it.")),
        reply=f"```python\n{program}```",
        prompt_tokens=tokens[0],
        completion_tokens=tokens[1],
        latency_s=wait_s,
    )
    calls = (
        Call(step=0, line=1, tool="go_home"),
        Call(step=6, line=2, tool="set_gripper", arguments={"width_m": 0.02}, result=0.0204),
    )
    return Transcript(**{"exchanges": (exchange,), "program": program, "calls": calls} | more)


def add_transcripts(run, of=lambda trial: transcript()):
    for outcome in run.outcomes():
        if run.plan.policies[outcome.trial.policy].kind == "program":
            for attempt in outcome.attempts:
                (attempt.folder / PROGRAM).write_bytes(files.as_line(of(outcome.trial)))
    return run


def corrected_run(folder, story, people=6, blinded=False, take=None, run=None, **plan):
    """`story(trial)` has a letter for each rollout, S or F, and then G if it was given up.

    V is a round that was retaken. An empty story leaves the trial pending.
    """
    names = tuple(f"P{number + 1}" for number in range(people))
    plan = {"policies": AGENTS, "scenes": people, "max_corrections": 5} | plan
    plan = make_plan(participants=names, **plan)

    def takes(trial):
        return Take(story(trial)[0] == "S", **take or {}) if story(trial) else None

    written, entries = add_transcripts(write_run(folder, plan, takes, **run or {})), []
    for outcome in written.outcomes():
        for number, letter in enumerate(story(outcome.trial)[1:], start=1):
            subject, name = outcome.counted.folder.name, f"{number:03d}"
            shared = {"subject": subject, "author": plan.participant(outcome.trial), "at": START}
            if letter == "G":
                entries.append(GaveUp(**shared))
                continue
            shutil.copytree(outcome.counted.folder, folder / CORRECTED / subject / name)
            end = End.SUCCESS if letter == "S" else End.FINISHED
            judged = {"folder": name, "result_sha256": "", "end": end, "success": letter == "S"}
            if letter == "V":
                judged |= {"end": End.RETAKE, "success": None}
            if story(outcome.trial)[number - 1] != "V":
                said = {"text": "=lower it", "by": "operator", "blinded": blinded}
                entries.append(Correction(**said, **shared))
            entries.append(Judged(by="host", **judged, **shared))
    (folder / LOG).write_bytes(b"".join(map(files.as_line, entries)))
    return read_run(folder)


def published(trial):
    """The shape of the paper's user study: 4.67 against 0.83, and 0/6 against 4/6."""
    bare = ["FFFFFF", "FFFFFF", "FFFFFS", "FFFFFS", "FFFFS", "FFFFS"]
    taught = ["S", "FFFS", "S", "S", "FFS", "S"]
    return {"bare": bare, "taught": taught}[trial.policy][trial.scene % 6]
