"""Tries each limit on input just past it, at it and at a tenth, under caps on memory and time.

    .venv/bin/python benchmarks/limits.py [--quick] [WORD ...]

Each try is a process of its own, and the installed command wherever one takes that input. Past a
limit it must be refused promptly, in words that name the limit. At the limit it must work, at no
more than 15 times the processor time and memory of a tenth. `--quick` tries the large cases only
past their limits, and words choose cases by name. The exit status is 1 if any case fails.
"""

import argparse
import json
import multiprocessing
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from robotrial.core.errors import RobotrialError
from robotrial.designs.factors.keys import MAX_FACTORS, MAX_LEVELS
from robotrial.designs.factors.plan import MAX_CHANGES
from robotrial.designs.paired_requests import donors
from robotrial.documents import document
from robotrial.importers import cells
from robotrial.importers import table as imported
from robotrial.importers.formats import workbook
from robotrial.measures.safety.stl import parser
from robotrial.preview import scenes
from robotrial.programs.model import transport
from robotrial.programs.teaching import skills
from robotrial.protocols import preset
from robotrial.protocols.serving import served
from robotrial.protocols.transport import connection
from robotrial.running.part import MAX_WORKERS
from robotrial.store.bundle import layout
from robotrial.study import schedule, settings
from robotrial.study.keys import MAX_STEPS
from robotrial.study.tasks import schema as task_schema
from robotrial_hosts import wire

ROOT = Path(__file__).parents[1]
COMMAND = Path(sys.executable).with_name("robotrial")
MEMORY_CAP_BYTES = 6 << 30
TIME_CAP_S = 1800
REFUSAL_CAP_S = 20
MOST_GROWTH = 15
MIB = 2**20
IDLE = {"builtin": "idle"}
TASK = "tabletop/banana_on_plate"


@dataclass(frozen=True)
class Case:
    name: str
    limit: int
    make: Callable[[int], list]
    """Writes an input of this size in the current folder, and gives the command that takes it."""
    named: str = ""
    """How the refusal words the limit, if not as its number."""
    large: bool = False
    only_past: bool = False
    """Whether an input at the limit is more than one small machine can be asked to take."""


def study(command="plan", *flags, tail="", **keys):
    keys = {"host": "twin", "policies": {"a": IDLE}, "tasks": TASK, "scenes": 1} | keys
    Path("study.yaml").write_text(yaml.safe_dump(keys, default_flow_style=None) + tail)
    return [COMMAND, command, "study.yaml", *flags]


def study_of_bytes(size):
    study()
    return study(tail="#" * (size - Path("study.yaml").stat().st_size))


def yaml_text(text):
    Path("file.yaml").write_text(text)
    return inner(read_yaml)


def read_yaml():
    document.read_document(Path("file.yaml"))


def many_policies(count):
    return study(policies={f"p{number}": dict(IDLE) for number in range(count)})


def many_addresses(count):
    urls = [f"127.0.0.1:{20_000 + number}" for number in range(count)]
    return study(policies={"a": {"preset": "pi05_droid", "url": urls}})


def long_history(steps):
    shipped = preset.shipped_presets()["groot_n17_droid"]
    keys = yaml.safe_load(shipped.read_text())
    Path("own.yaml").write_text(yaml.safe_dump(keys | {"stock": {"history": [steps]}}))
    return study(policies={"a": {"preset": "own.yaml", "url": "127.0.0.1:20000"}})


def many_objects(count):
    objects = {
        f"o{n}": {"prop": "block", "x_m": 0.3 + n // 6 * 0.11, "y_m": n % 6 * 0.11 - 0.275}
        for n in range(count)
    }
    Path("task.yaml").write_text(yaml.safe_dump({"wordings": "wait", "objects": objects}))
    return study(tasks="task.yaml")


def many_pairs(count):
    objects = {"bowl": (0.53, 0), "apple": (0.48, 0.22), "block": (0.48, -0.22)}
    pairs = {
        f"p{n}": {
            side: {"request": f"bowl the {thing} {n}", "goal": {"in": [thing, "bowl"]}}
            for side, thing in (("a", "apple"), ("b", "block"))
        }
        for n in range(count)
    }
    placed = {name: {"x_m": x_m, "y_m": y_m} for name, (x_m, y_m) in objects.items()}
    Path("pairs.yaml").write_text(yaml.safe_dump({"objects": placed, "pairs": pairs}))
    return study(tasks="pairs.yaml", design="paired_requests")


def by_hand(task=(), **keys):
    task = {"name": "cup", "instruction": "lift the cup", "max_steps": 600, **dict(task)}
    return study(host="manual", policies={"a": {"by_hand": True}}, tasks=[task], **keys)


def factors(*sizes, crossed=False):
    levels = {f"lamp{at}": list(range(size)) for at, size in enumerate(sizes)}
    return by_hand(factors=levels, **({"cross": list(levels)} if crossed else {}))


def combinations(count):
    """Past the limit it has twice as many, since one more is a prime."""
    return factors(20, count // 20, *[2] * (count % 20), crossed=True)


def many_positions(count):
    return by_hand({"positions": [f"mark {n}" for n in range(count)]}, scenes=count)


def formula(text):
    Path("profile.yaml").write_text(yaml.safe_dump({"specs": {"own": {"formula": text}}}))
    return study(analysis={"safety": "profile.yaml"})


def long_formula(length):
    terms = " and ".join(["arm_force_n < 900"] * (length // 23))
    return formula(f"always({terms.ljust(length - len('always()'))})")


def library(count, length):
    Path("skills").mkdir()
    for number in range(count):
        size = length // count + (number < length % count)
        Path(f"skills/{number}.md").write_text("x" * (size - 1) + "\n")
    return inner(read_skills)


def read_skills():
    assert skills.read_library(Path("skills"))


def table(rows, columns=(), above=0):
    with open("table.csv", "w") as file:
        file.write("a note\n" * above + ",".join(["policy,task,success", *columns]) + "\n")
        file.writelines(f"{row}\n" for row in rows)
    return [COMMAND, "import", "table.csv", "--out", "run"]


def table_of_bytes(size):
    """Of a thousand rollouts with long notes."""
    rest = size - len("policy,task,success,notes\n")
    sizes = (rest // 1000 + (n < rest % 1000) for n in range(1000))
    return table((f"a,t,{n % 2},".ljust(each - 1, "x") for n, each in enumerate(sizes)), ["notes"])


def wide_table(count):
    rows = (f"a,t,{n % 2}" + ",x" * (count - 3) for n in range(100))
    return table(rows, [f"c{n}" for n in range(count - 3)])


def workbook_of_bytes(size):
    """A small table, and a picture that makes up the size."""
    import openpyxl

    book = openpyxl.Workbook()
    for row in (("policy", "task", "success"), ("a", "t", 1), ("a", "t", 0)):
        book.active.append(row)
    book.save("table.xlsx")
    with zipfile.ZipFile("table.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        rest = size - sum(each.file_size for each in archive.infolist())
        archive.writestr("xl/media/image1.bmp", bytes(rest))
    return [COMMAND, "import", "table.xlsx", "--out", "run"]


def archive_of(sizes):
    """Its list of files declares these sizes, which is all that is read before a refusal."""
    with zipfile.ZipFile("bundle.zip", "w") as archive:
        for name, size in sizes:
            archive.writestr(name, b"")
            archive.filelist[-1].file_size = size
    return [COMMAND, "audit", "bundle.zip"]


def swelling(times):
    with zipfile.ZipFile("bundle.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("noise", random.Random(0).randbytes(MIB))
        archive.writestr("zeros", bytes(layout.FREE_BYTES + (times + 20) * MIB))
    return [COMMAND, "audit", "bundle.zip"]


def policy_reply(size):
    import numpy as np

    from tests.protocols import fakes

    reply = fakes.encode("molmoact2", {"actions": np.zeros((15, 8))}).ljust(size)
    with fakes.molmoact2(lambda _: reply) as port, fakes.client_of("molmoact2", port) as client:
        client.act(fakes.QUERY)


def chat_reply(size):
    from robotrial.programs.model.chat import Chat, Sampling
    from robotrial.programs.transcript import Message
    from robotrial.protocols.transport.endpoint import Endpoint
    from tests.programs.endpoint import Scripted, completion

    text = "x" * (size - len(json.dumps(completion(""))))
    with Scripted([json.dumps(completion(text)).encode()]) as endpoint:
        chat = Chat(Endpoint(endpoint.url, 60, 60), Sampling(endpoint.model))
        chat.ask("write", [Message(role="user", text="hello")], (), [])


def request(size):
    from robotrial.protocols.transport import arrays, http
    from tests.commands import serving
    from tests.protocols import fakes

    with (
        serving("idle", "--protocol", "molmoact2") as url,
        fakes.client_of("molmoact2", None, url=url) as client,
    ):
        body = arrays.pack_json(client.shown(fakes.QUERY)).ljust(size)
        http.inference(client.endpoint, body, wire.now_s() + 60, {})


def host_message(value):
    buffers, (ours, theirs) = wire.encode(value), socket.socketpair()
    threading.Thread(target=wire.send, args=(theirs, buffers), daemon=True).start()
    assert len(wire.receive(ours)) == len(value)


def host_text(size):
    host_message("x" * (size - len('[[], ""]')))


def host_array(size):
    import numpy as np

    host_message(np.zeros(size, np.uint8))


def inner(function, *sizes):
    """For what no command takes from a file."""
    return [sys.executable, __file__, "--inner", function.__name__, *sizes]


def in_mib(name, limit, make, **options):
    return Case(name, limit, make, f"{limit // MIB} MiB", **options)


CASES = (
    Case("YAML: bytes", document.MAX_BYTES, study_of_bytes, f"{document.MAX_BYTES >> 10} KiB"),
    Case("YAML: levels", document.MAX_DEPTH, lambda n: yaml_text("[" * n + "]" * n)),
    Case("YAML: values", document.MAX_VALUES, lambda n: yaml_text(f"[{'1,' * (n - 1)}]")),
    Case("study: trials", schedule.MAX_TRIALS, lambda n: study(scenes=n), large=True),
    Case("study: policies", settings.MAX_POLICIES, many_policies),
    Case("study: addresses", settings.MAX_URLS, many_addresses),
    Case(
        "study: steps",
        MAX_STEPS,
        lambda n: study("run", "--out", "run", max_steps=n, video=False),
        large=True,
    ),
    Case("study: pairs of requests", donors.MAX_FIXTURE_TASKS, many_pairs),
    Case(
        "study: workers",
        MAX_WORKERS,
        lambda n: study("run", "--out", "run", "--workers", n),
        only_past=True,
    ),
    Case("preview: scenes", scenes.MAX_SCENES, lambda n: study("preview", scenes=n), large=True),
    Case("task: objects", task_schema.MAX_OBJECTS, many_objects),
    Case("task: positions", task_schema.MAX_POSITIONS, many_positions),
    Case("factors: names", MAX_FACTORS, lambda n: factors(*[2] * n)),
    Case("factors: levels", MAX_LEVELS, factors),
    Case("factors: combinations", MAX_CHANGES, combinations),
    Case("preset: steps back", preset.MAX_HISTORY_STEPS, long_history),
    Case("formula: characters", parser.MAX_LENGTH, long_formula),
    Case(
        "formula: levels", parser.MAX_NESTING, lambda n: formula("G " * (n - 1) + "arm_force_n<9")
    ),
    Case("skills: files", skills.MAX_SKILLS, lambda n: library(n, 100 * n)),
    Case("skills: characters of one", skills.MAX_SKILL_CHARACTERS, lambda n: library(1, n)),
    Case("skills: characters in all", skills.MAX_LIBRARY_CHARACTERS, lambda n: library(50, n)),
    in_mib("import: bytes", imported.MAX_BYTES, table_of_bytes, large=True),
    in_mib("import: workbook", workbook.MAX_UNZIPPED_BYTES, workbook_of_bytes),
    Case(
        "import: rollouts",
        schedule.MAX_TRIALS,
        lambda n: table(f"p{i % 2},t{i % 5},{i % 3 % 2}" for i in range(n)),
        large=True,
    ),
    Case(
        "import: policies",
        settings.MAX_POLICIES,
        lambda n: table(f"p{i % n},t,{i % 7 % 2}" for i in range(10 * n)),
        large=True,
    ),
    Case("import: columns", imported.MAX_COLUMNS, wide_table),
    Case("import: rows above", imported.MAX_ROWS_ABOVE, lambda n: table(["a,t,1"], above=n)),
    Case("import: a name", cells.MAX_NAME, lambda n: table([f"{'a' * n},t,1"])),
    Case(
        "bundle: bytes",
        layout.MAX_BYTES,
        lambda n: archive_of([("video.mp4", n)]),
        f"{layout.MAX_BYTES >> 30} GiB",
        only_past=True,
    ),
    Case(
        "bundle: files",
        layout.MAX_FILES,
        lambda n: archive_of((str(i), 0) for i in range(n)),
        only_past=True,
    ),
    in_mib(
        "bundle: one file",
        layout.MAX_RECORD_BYTES,
        lambda n: archive_of([("manifest.json", n)]),
        only_past=True,
    ),
    Case("bundle: swelling", layout.MAX_SWELLING, swelling, only_past=True),
    in_mib("wire: a policy's reply", connection.MAX_REPLY_BYTES, lambda n: inner(policy_reply, n)),
    in_mib("wire: a chat reply", transport.MAX_BODY_BYTES, lambda n: inner(chat_reply, n)),
    in_mib("wire: a request to serve", served.MAX_REQUEST_BYTES, lambda n: inner(request, n)),
    in_mib("wire: a host's text", wire.MAX_TEXT_BYTES, lambda n: inner(host_text, n)),
    in_mib("wire: a host's arrays", wire.MAX_ARRAY_BYTES, lambda n: inner(host_array, n)),
)


@dataclass(frozen=True)
class Tried:
    status: int
    said: str
    cpu_s: float
    peak_mib: float

    def __str__(self):
        return f"{self.cpu_s:6.1f} s {self.peak_mib:5.0f} MiB"


def attempt(case, size, cap_s):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (cap_s, cap_s))

    with tempfile.TemporaryDirectory() as folder:
        # Made in a fork, since a child's peak memory starts from its parent's.
        with multiprocessing.get_context("fork").Pool(1, os.chdir, [folder]) as pool:
            command = pool.apply(write_input, (CASES.index(case), size))
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=folder, preexec_fn=cap, **options) as process:
            said = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
    cpu_s = usage.ru_utime + usage.ru_stime
    return Tried(os.waitstatus_to_exitcode(status), said, cpu_s, usage.ru_maxrss / 1024)


def write_input(index, size):
    return list(map(str, CASES[index].make(size)))


def try_case(case, quick):
    """What each try cost, and what is wrong, if anything."""
    past = attempt(case, case.limit + 1, REFUSAL_CAP_S)
    named = (case.named or str(case.limit)) in past.said.replace(",", "")
    if past.status != 2 or not named or "Traceback" in past.said:
        return [past], f"not refused clearly (status {past.status}): {past.said[-300:]}"
    if case.only_past or (quick and case.large):
        return [past], ""
    tries = [past, *(attempt(case, n, TIME_CAP_S) for n in (case.limit, case.limit // 10))]
    _, full, tenth = tries
    if failed := next((each for each in (full, tenth) if each.status), None):
        return tries, f"did not work (status {failed.status}): {failed.said[-300:]}"
    growth = max(full.cpu_s / tenth.cpu_s, full.peak_mib / tenth.peak_mib)
    return tries, f"cost {growth:.0f} times a tenth" if growth > MOST_GROWTH else ""


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--quick", action="store_true")
    arguments.add_argument("words", nargs="*")
    given = arguments.parse_args()
    cases = [c for c in CASES if not given.words or any(word in c.name for word in given.words)]
    print(f"{'':26}{'limit':>16}{'past it':>20}{'at it':>20}{'a tenth':>20}")
    failures = 0
    for case in cases:
        tries, problem = try_case(case, given.quick)
        failures += bool(problem)
        costs = "".join(f"{each!s:>20}" for each in tries)
        print(f"{case.name:26}{case.limit:>16,}{costs}  {problem}".rstrip(), flush=True)
    print(f"{len(cases) - failures} of {len(cases)} limits hold.")
    return bool(failures)


def run_inner(name, *sizes):
    sys.path.insert(0, str(ROOT))
    try:
        globals()[name](*map(int, sizes))
    except (RobotrialError, wire.WireError, connection.ServerError) as error:
        print(error)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(run_inner(*sys.argv[2:]) if sys.argv[1:2] == ["--inner"] else main())
