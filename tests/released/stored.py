"""Makes the small runs by which a stored format is kept, and notes what their reports say.

    .venv/bin/python -m tests.released.stored

Run it once for each new format. The folders of earlier formats are never made again or edited.
Every policy, model and operator in them is a script.
"""

import csv
import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import robotrial
from robotrial.api import evidence
from robotrial.importers import build
from robotrial.importers.build import import_run
from robotrial.running.operator import Retake
from robotrial.store.access import open_run
from robotrial.store.records import FORMAT, Marks
from tests import invocations, robots
from tests.designs.factors import lit
from tests.fakes import dial_study, turners
from tests.manual_host import bench
from tests.programs import endpoint
from tests.programs.teaching import classroom
from tests.running.policies import started_studies
from tests.running.test_immediate import Slipping

QUICK = {"tasks": "dial", "video": False}
HERE = Path(__file__).parent
TABLE = "policy,task,scene,success\na,cup,1,1\nb,cup,1,0\na,cup,2,1\nb,cup,2,\n"


def rehearsal(out):
    """On the twin, with video, a retake, an amendment, a rescoring and a second rater."""
    policies = {"still": {"builtin": "idle"}, "lunging": {"builtin": "reckless"}}
    study = {"host": "twin", "policies": policies, "tasks": "tabletop/banana_on_plate"}
    study |= {"name": "rehearsal", "max_steps": 4}
    scores = [Retake("the plate was nudged"), invocations.FAILURE, invocations.FAILURE]
    operator = invocations.Scripted(scores, stop_at=None)
    invocations.invoke(study | {"scenes": 1}, out, operator, console="web")
    last = invocations.invoke(study | {"scenes": 2}, out, operator, console="web").attempts[-1]
    with open_run(out, "first") as writer:
        last = writer.score(last, Marks(success=False, note="it fell"), "seen again")
    with open_run(out, "second") as writer:
        writer.score(last, Marks(success=False), "", second_rater=True)


def paired(out):
    study = {"name": "paired", "host": "twin", "policies": {"still": {"builtin": "idle"}}}
    study |= {"design": "paired_requests", "tasks": "paired", "scenes": 1, "seeds": 1}
    invocations.invoke(study | {"max_steps": 2, "video": False}, out)


def corrections(out):
    (skills := out.with_name("skills")).mkdir()
    (skills / "turning.md").write_text(endpoint.skill("Turning", classroom.HELPFUL))
    with endpoint.Scripted(classroom.pupil) as model:
        policies = {
            "bare": classroom.agent(model),
            "taught": classroom.agent(model, skills=str(skills)),
        }
        study = classroom.knob_study(policies, True, participants=["P1", "P2"], name="corrections")
        invocations.invoke(study, out, classroom.Teacher(classroom.HELPFUL, None))


def imported(out):
    (table := out.with_name("table.csv")).write_text(TABLE)
    import_run([table], out)


def two_arms(out):
    """With groups of columns, rewards, a first seed, command hold and retention."""
    study = robots.study(scenes=2, retention=True, command_hold=[1, 2], host={"first_seed": 1000})
    invocations.invoke(study, out)


def counts(out):
    """As a large import is stored: in one list, with no folder for each attempt."""
    (table := out.with_name("counts.csv")).write_text("policy,cup,bowl\na,3/4,1/2\nb,0/4,2/2\n")
    with mock.patch.object(build, "MOST_FOLDERS", 5):
        import_run([table], out)


def stopped(out):
    """By the spending test, with a slip of the operator's that was corrected at once."""
    keys = {"scenes": 8, "max_steps": 7, "analysis": {"stop_early": True}} | QUICK
    study = dial_study(policies=turners(alpha=1, omega=0), **keys)
    invocations.invoke(study, out, Slipping(1), console="web")


def best(out):
    """With drops, a confirmation, and speed as the outcome."""
    analysis = {"goal": "best", "outcome": "speed", "confirm": {"against": "net-1", "scenes": 3}}
    policies = turners(**{"net-1": 0, "net-2": 1})
    study = dial_study(policies=policies, scenes=12, max_steps=12, analysis=analysis, **QUICK)
    invocations.invoke(study, out)


def factors(out):
    """With a host's factor, one on the images and a latency, and with async inference."""
    policies = {"a": {"builtin": "tests.designs.factors.lit:Looker", "inference": "async"}}
    levels = {"light": [1, 0.25], "blank_camera": ["none", "scene"], "latency_ms": [0, 100]}
    invocations.invoke(lit.study(levels, policies=policies, scenes=2), out)


def scripts(out):
    """On the manual host, with a task in a line and named positions."""
    policies = {
        mode: {"command": bench.command(mode), "ready": "driving"} for mode in ("done", "crash")
    }
    study = bench.write_study(out.parent, policies, task={"positions": ["far left"]})
    invocations.invoke(study, out)


def blocks(out):
    """On a stand-in rig, with servers that robotrial starts one at a time."""
    keys = {"host": {"type": "tests.fakes:Dial", "physical": True}, "servers_at_once": 1}
    policies = started_studies.started(alpha=1, bravo=1)
    study = started_studies.study(out.parent, policies, scenes=3, **keys)
    invocations.invoke(study, out, invocations.Scripted())


def reported(source, out):
    """The files of its report, each table's columns, its summary and its trials."""
    robotrial.report(source, out=out)
    tables = {}
    for path in sorted(out.glob("*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            tables[path.name] = list(csv.reader(file))
    columns, *rows = tables["trials.csv"]
    written = (path for path in (*out.glob("*.*"), *out.glob("figures/*")) if path.is_file())
    return {
        "files": {path.relative_to(out).as_posix(): True for path in sorted(written)},
        "columns": {name: dict.fromkeys(table[0], True) for name, table in tables.items()},
        "summary": json.loads((out / "summary.json").read_bytes()),
        "trials": [dict(zip(columns, row, strict=True)) for row in rows],
    }


JOBS = (
    rehearsal,
    paired,
    corrections,
    imported,
    two_arms,
    counts,
    stopped,
    best,
    factors,
    scripts,
    blocks,
)


def make():
    (kept := HERE / f"format{FORMAT}").mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            job(run := Path(scratch, job.__name__))
            if job is rehearsal:
                source = shutil.copytree(run, kept / run.name, ignore=shutil.ignore_patterns(".*"))
            else:
                evidence.bundle(run, source := kept / f"{run.name}.zip")
            said = reported(source, Path(scratch, f"{run.name}-report"))
            source.with_suffix(".json").write_text(json.dumps(said, sort_keys=True) + "\n")


if __name__ == "__main__":
    make()
