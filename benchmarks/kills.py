"""Kills commands at random moments, and checks that nothing finished is lost or counted twice.

    .venv/bin/python -m benchmarks.kills [KILLS] [SEED]

Each job is started, killed with SIGKILL and started again until it ends. Invocations are forked
from a process that has made the imports, so that the kills fall on the work. After each kill the
folder is read as plain JSON. After each job its audit must pass, and its trials must be those of
the same job left alone. The host is the tests' dial, and the operator is a script.
"""

import csv
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from unittest import mock

import yaml

from robotrial.cli.main import main
from robotrial.console.unattended import Unattended
from robotrial.running.operator import Scored
from robotrial.store.records import Marks
from tests.fakes import Dial, dial_study, turners

VOIDS = {"killed", "interrupted", "outage", "rig_fault"}
COMPARED = ("trial_id", "scene_hash", "status", "end_reason", "steps", "success")
ROOT = Path(__file__).parents[1]


def witness(word):
    """Notes, outside the run, that a process got this far."""
    with open("witness", "a") as file:
        print(os.getpid(), word, file=file)


def witnessed():
    """What each process had finished with, since it had moved on to the next."""
    lines = Path("witness").read_text().splitlines() if Path("witness").exists() else []
    pairs = [line.split() for line in lines]
    return [a[1] for a, b in pairwise(pairs) if a[0] == b[0]]


class Witnessed(Dial):
    def step(self, action, cameras):
        if not self.steps:
            witness("began")
        return super().step(action, cameras)


class Absent(Unattended):
    def score(self, scoring):
        return None


class Rater(Unattended):
    def score(self, scoring):
        witness(scoring.code)
        return Scored(Marks(success="left" in scoring.instruction))


def invoke(*words, kill_after_s=None, operator=Rater):
    """The command's exit status, or None if it was killed."""
    if not (pid := os.fork()):
        status = 99
        try:
            os.setsid()
            log = os.open("output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1), os.dup2(log, 2)
            sys.argv = ["robotrial", *words]
            with (
                mock.patch("robotrial.console.opening.open_console", lambda *_: operator()),
                mock.patch("robotrial.api.conduct.open_console", lambda *_: operator()),
            ):
                main()
        except SystemExit as stop:
            status = int(stop.code or 0)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            os._exit(status)
    if kill_after_s is not None:
        time.sleep(kill_after_s)
        os.kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    killed = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL
    return None if killed else os.waitstatus_to_exitcode(status)


def expect(status, *words, **options):
    assert invoke(*words, **options) == status, (words, Path("output").read_text())


def write_study(name, **host):
    keys = dial_study(host=host, tasks="dial", scenes=15, policies=turners(fast=1, slow=0.2))
    Path(name).write_text(yaml.safe_dump(keys))


def records():
    """The bytes of each finished attempt's result and verdicts."""
    finished = [path.parent for path in Path("out").glob("attempts/*/result.json")]
    paths = [folder / name for folder in finished for name in ("result.json", "verdicts.jsonl")]
    return {path: path.read_bytes() for path in paths if path.exists()}


def counted(found):
    """How many attempts count for each trial."""
    results = (path for path in found if path.name == "result.json")
    folders = (path.parent for path in results if json.loads(found[path])["end"] not in VOIDS)
    return Counter(json.loads((each / "attempt.json").read_bytes())["trial"] for each in folders)


def trials(report):
    with open(f"{report}/trials.csv", encoding="utf-8-sig", newline="") as file:
        return [[row[column] for column in COMPARED] for row in csv.DictReader(file)]


class Running:
    words = ("run", "study.yaml", "--out", "out")
    share, kills_a_job = 0.36, 20

    def prepare(self):
        write_study("study.yaml", type="benchmarks.kills:Witnessed")

    def begin(self):
        self.kept = {}

    def check(self):
        found = records()
        assert {path: found.get(path) for path in self.kept} == self.kept, "a record changed"
        assert max(counted(found).values(), default=1) == 1, "a trial counts twice"
        self.kept = found
        self.check_witness(found)

    def check_witness(self, found):
        assert len(counted(found)) >= len(witnessed()), "a finished attempt is lost"

    def next_words(self):
        return self.words

    def outcome(self):
        expect(0, "audit", "out")
        return trials("out/report")


class RunningOnWorkers(Running):
    words = (*Running.words, "--workers", "2")
    share, kills_a_job = 0.04, 1

    def check_witness(self, found):
        """An attempt is finished once it reaches the writer, which no worker can witness."""


class Scoring(Running):
    words = ("score", "out")
    share, kills_a_job = 0.3, 20

    def prepare(self):
        write_study("rig.yaml", type="tests.fakes:Dial", physical=True)
        expect(3, "run", "rig.yaml", "--out", "unscored", operator=Absent)

    def begin(self):
        shutil.copytree("unscored", "out")
        self.kept = records()

    def check_witness(self, found):
        verdicts = {p.parent.name: found[p] for p in found if p.name == "verdicts.jsonl"}
        assert all(len(each.splitlines()) == 1 for each in verdicts.values()), "scored twice"
        assert set(witnessed()) <= {name.partition("-")[2] for name in verdicts}, (
            "a verdict is lost"
        )


class Importing(Running):
    words = ("import", "table.csv", "--out", "out")
    share, kills_a_job = 0.15, 1

    def prepare(self):
        rows = (f"p{n % 2},t{n % 3},{n // 6},{int(n % 5 < 3)}\n" for n in range(300))
        Path("table.csv").write_text("policy,task,scene,success\n" + "".join(rows))

    def check_witness(self, found):
        assert len(counted(found)) == 300 * Path("out").exists(), "a part was imported"

    def next_words(self):
        return ("report", "out") if Path("out").exists() else self.words


class Bundling(Running):
    words = ("bundle", "source", "--out", "out/run.zip")
    share, kills_a_job = 0.15, 1

    def prepare(self):
        write_study("dial.yaml", type="tests.fakes:Dial")
        expect(0, "run", "dial.yaml", "--out", "source")
        self.source = self.source_files()

    def source_files(self):
        return {path: path.read_bytes() for path in Path("source").rglob("*") if path.is_file()}

    def check(self):
        assert self.source_files() == self.source, "the run changed"
        with suppress(FileNotFoundError), zipfile.ZipFile("out/run.zip") as archive:
            assert archive.testzip() is None, "the bundle is damaged"

    def outcome(self):
        expect(0, "audit", "out/run.zip")
        return Path("out/run.zip").read_bytes()


def begin(job):
    shutil.rmtree("out", ignore_errors=True)
    Path("witness").unlink(missing_ok=True)
    job.begin()


def stress(job, kills, rng):
    job.prepare()
    begin(job)
    began_s = time.time()
    expect(0, *job.words)
    whole_s = time.time() - began_s
    evidence = (path for path in Path("out").rglob("*") if "report" not in path.parts)
    work_s = max(path.stat().st_mtime for path in evidence) - began_s
    alone, killed, jobs = job.outcome(), 0, 0
    while killed < kills:
        begin(job)
        # Most kills fall where evidence is written, and the rest anywhere, the report included.
        for tries in range(max(4 * job.kills_a_job, 10)):
            near_s = work_s * min(1.1, 0.1 + 2 / job.kills_a_job)
            delay_s = rng.uniform(0, whole_s if rng.random() < 0.05 or tries > 40 else near_s)
            status = invoke(*job.next_words(), kill_after_s=delay_s)
            assert status in (None, 0), (status, Path("output").read_text())
            killed += status is None
            job.check()
            if status == 0 or killed == kills:
                break
        expect(0, *job.next_words())
        job.check()
        assert job.outcome() == alone, "the outcome differs from that of the job left alone"
        jobs += 1
    print(f"{type(job).__name__}: {killed} kills in {jobs} jobs; all checks held", flush=True)


def measure(kills=1000, seed=0):
    for module in ("api.conduct", "api.evidence", "reporting.build", "audit.audit"):
        import_module(f"robotrial.{module}")
    os.environ["PYTHONPATH"] = str(ROOT)
    sys.path.insert(0, str(ROOT))
    rng = random.Random(seed)
    for job in (Running(), RunningOnWorkers(), Scoring(), Importing(), Bundling()):
        os.chdir(folder := tempfile.mkdtemp(prefix="kills-"))
        print(f"Working in {folder}, which is kept if a check fails.", file=sys.stderr)
        stress(job, round(kills * job.share), rng)
        shutil.rmtree(folder)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
