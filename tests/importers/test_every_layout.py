"""Random results, written in each layout that is read, give the same counts back."""

import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.importers.tables import imported, tallies, workbook

WORDS = [(1, 0), ("yes", "no"), ("Success", "Fail"), ("OK", "NG"), ("✓", "✗"), ("TRUE", "FALSE")]
HEAD = ["Policy", "Task", "Trial", "Success"]


class Results:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.policies = rng.sample(["π0.5", "ACT", "ours-v2", "octo small"], rng.randint(2, 3))
        self.tasks = rng.sample(["mug", "fold towel", "wipe", "peg 2"], rng.randint(2, 3))
        self.n = rng.randint(2, 6)
        self.cells = {
            (policy, task): [rng.random() < rate for _ in range(self.n)]
            for policy in self.policies
            for task in self.tasks
            for rate in [rng.choice([0, 0.3, 0.7, 1])]
        }
        self._words = rng.choice(WORDS)

    def word(self, success):
        return self._words[not success]

    def rows(self):
        return [
            [*cell, number, self.word(success)]
            for cell, marks in self.cells.items()
            for number, success in enumerate(marks, start=1)
        ]

    def each(self, make):
        return [[*cell, *make(marks)] for cell, marks in self.cells.items()]

    def trial_titles(self):
        return [f"Trial {number + 1}" for number in range(self.n)]


def shuffled(r):
    order = r.rng.sample(range(4), 4)
    rows = r.rng.sample(r.rows(), len(r.rows()))
    return [[row[at] for at in order] for row in [HEAD, *rows]]


def typed_once_with_subtotals(r):
    rows = [HEAD]
    for cell, marks in r.cells.items():
        rows += [[*(("", "") if n else cell), n + 1, r.word(m)] for n, m in enumerate(marks)]
        rows.append(["", "", "", sum(marks)])
    return rows


def labelled_totals(r):
    rows = [HEAD]
    for policy in r.policies:
        marks = [m for task in r.tasks for m in r.cells[policy, task]]
        rows += [row for row in r.rows() if row[0] == policy]
        rows += [[policy, "Total", "", f"{sum(marks)}/{len(marks)}"]]
        rows += [["Success rate", "", "", f"{sum(marks) / len(marks):.1%}"]]
    return rows


def under_headings(r):
    blocks = ([[p], HEAD[1:], *(row[1:] for row in r.rows() if row[0] == p)] for p in r.policies)
    return [row for block in blocks for row in block]


def policies_across(r):
    rows = [
        [task, n, *(r.word(r.cells[policy, task][n]) for policy in r.policies)]
        for task in r.tasks
        for n in range(r.n)
    ]
    return [["task", "scene", *r.policies], *rows]


def counts_across(r):
    rows = ([p, *(f"{sum(r.cells[p, task])}/{r.n}" for task in r.tasks)] for p in r.policies)
    return [["Method", *r.tasks], *rows]


SHEETS = {
    "rows": lambda r: [["Autumn tests"], [], HEAD, *r.rows()],
    "shuffled": shuffled,
    "bare": lambda r: [[*row[:2], row[3]] for row in [HEAD, *r.rows()]],
    "repeats": lambda r: [["init_state", *HEAD], *([row[2] % 2, *row] for row in r.rows())],
    "checkpoints": lambda r: [["ckpt", *HEAD[1:]], *r.rows()],
    "failed": lambda r: [
        [*HEAD[:3], "Failed"],
        *([*e[:3], int(e[3] == r.word(0))] for e in r.rows()),
    ],
    "partial": lambda r: [HEAD, *([*e[:3], 1 if e[3] == r.word(1) else 0.25] for e in r.rows())],
    "typed once": typed_once_with_subtotals,
    "totals": labelled_totals,
    "headings": under_headings,
    "grid": lambda r: [
        [*HEAD[:2], *r.trial_titles(), "Successes"],
        *r.each(lambda marks: [*map(r.word, marks), sum(marks)]),
    ],
    "ticks": lambda r: [[*HEAD[:2], *r.trial_titles()], *r.each(lambda ms: ["✓" * m for m in ms])],
    "policies across": policies_across,
    "fractions": lambda r: [[*HEAD[:2], "Result"], *r.each(lambda m: [f"{sum(m)}/{r.n}"])],
    "counts": lambda r: [[*HEAD[:2], "successes", "trials"], *r.each(lambda m: [sum(m), r.n])],
    "counts of both": lambda r: [
        [*HEAD[:2], "successes", "failures"],
        *r.each(lambda m: [sum(m), r.n - sum(m)]),
    ],
    "rates": lambda r: [
        [*HEAD[:2], "Success rate", "Episodes"],
        *r.each(lambda m: [f"{sum(m) / r.n:.0%}", r.n]),
    ],
    "counts across": counts_across,
}


def saved(folder, rows, rng):
    if rng.random() < 0.25:
        return workbook(folder / "t.xlsx", results=rows)
    with (folder / "t.csv").open("w", newline="", encoding=rng.choice(["utf-8", "utf-16"])) as file:
        csv.writer(file, delimiter=rng.choice(",;\t")).writerows(rows)
    return folder / "t.csv"


def right(r, name=lambda task: task):
    return {f"{p} {name(t)}": f"{sum(marks)}/{r.n}" for (p, t), marks in r.cells.items()}


@pytest.mark.parametrize("layout", SHEETS)
def test_a_sheet_gives_its_counts_back(tmp_path, layout):
    for seed in range(6):
        r = Results(f"{layout} {seed}")
        path, blank = saved(tmp_path, SHEETS[layout](r), r.rng), {"ticks": "failure"}.get(layout)
        assert tallies(imported(tmp_path, path, out=str(seed), blank=blank)) == right(r), seed


@pytest.mark.parametrize("seed", range(4))
def test_tabs_and_parquet_give_their_counts_back(tmp_path, seed):
    r = Results(seed)
    days = {f"Day {n + 1}": [HEAD, *r.rows()[n :: r.n]] for n in range(r.n)}
    each = {p: [HEAD[1:], *(row[1:] for row in r.rows() if row[0] == p)] for p in r.policies}
    pq.write_table(pa.table(list(zip(*r.rows(), strict=True)), HEAD), tmp_path / "t.parquet")
    books = workbook(tmp_path / "days.xlsx", **days), workbook(tmp_path / "each.xlsx", **each)
    for path in (*books, tmp_path / "t.parquet"):
        assert tallies(imported(tmp_path, path, out=path.stem)) == right(r)


def lerobot(policy, task, marks):
    episodes = [{"seed": 1000 + n, "success": m} for n, m in enumerate(marks)]
    return {"per_task": [{"task_group": task, "task_id": 0, "metrics": {"per_episode": episodes}}]}


def vla_eval(policy, task, marks):
    episodes = [{"episode_id": f"0_ep{n}", "success": m} for n, m in enumerate(marks)]
    return {"benchmark": task, "tasks": [{"task": "0", "episodes": episodes}]}


def inspect_robots(policy, task, marks):
    samples = [{"scene_id": "s", "status": "success", "epochs": [{"operator": m} for m in marks]}]
    spec = {"task": f"{task}/0", "policy": policy}
    return {"version": 1, "status": "success", "eval": spec, "samples": samples}


@pytest.mark.parametrize("written", [lerobot, vla_eval, inspect_robots])
@pytest.mark.parametrize("seed", range(2))
def test_an_evaluators_folders_give_their_counts_back(tmp_path, written, seed):
    r = Results(seed)
    for (policy, task), marks in r.cells.items():
        (tmp_path / policy).mkdir(exist_ok=True)
        (tmp_path / policy / f"{task}.json").write_text(json.dumps(written(policy, task, marks)))
    run = imported(tmp_path, *(tmp_path / p for p in r.policies), policy=r.policies)
    assert tallies(run) == right(r, lambda task: f"{task}/0")
