"""How often `robotrial gate` passes a candidate that is worse by just the margin, how often it
fails one, and how often it passes one that is as good. Exits with 1 if an error passes 5%.

    python -m benchmarks.gate [DESIGN]...

Each study goes through the gate's own code, as the rows of a pool, and stops by the real rule.
"""

import sys
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special

from benchmarks.stopping import follow
from robotrial.analysis.cells import measure_named
from robotrial.analysis.early_stop import stopping_of
from robotrial.analysis.pooling.runs import pool_runs
from robotrial.analysis.trials import Trials
from robotrial.reporting.gate.margin import bounds
from robotrial.statistics import ALPHA, Look, Sample, compare
from robotrial.statistics.planning import scenes_for_margin
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End, Manifest, Marks, Opening, Result, Verdict
from robotrial.store.run import Run
from robotrial.study.plan import Analysis, Defaults
from tests.synthetic import BARE, START, make_plan

AT_THE_MARGIN, AS_GOOD = 600, 100
RHO = 0.3
"""The share of an outcome's latent variance that the scene fixes."""


@dataclass(frozen=True)
class Design:
    scenes: int = 100
    rates: tuple = (0.85,)
    """The baseline's, in each task."""
    margin: float = 0.15
    repeats: int = 1
    candidates: int = 1
    """The one that does best is put to the gate."""
    paired: bool = True
    graded: bool = False
    """A success has one of `scores`, so a candidate is worse only by failures that may be rare."""
    scores: tuple = (0.6, 0.7, 0.8)
    analysis: dict = field(default_factory=dict)
    runs: int = 1
    """The gate is asked after each, about all so far."""
    looks: tuple = (1.0,)
    """The shares of the scenes after which it is asked. Any pass counts."""
    hidden: str = ""
    """What becomes of a third of the candidate's failures."""
    advised: bool = False
    """Whether an undecided study is followed by the one that the gate names."""


STOPS = {"stop_early": True}
DESIGNS = {
    "paired": Design(),
    "ceiling": Design(30, (1.0,)),
    "unpaired": Design(paired=False),
    "unpaired_tasks": Design(rates=(0.95, 0.9, 0.6, 0.4), paired=False),
    "repeats": Design(40, repeats=3),
    "tasks": Design(rates=(0.95, 0.9, 0.6, 0.4)),
    "graded": Design(50, graded=True),
    "rare_failures": Design(30, (1.0,), 0.05, graded=True),
    "rarer_failures": Design(100, (1.0,), 0.04, graded=True),
    "hardest_failures": Design(30, (1.0,), 0.102, runs=3, graded=True, scores=(0.999,)),
    "selected": Design(60, (0.95,), candidates=9),
    "voids": Design(hidden="void"),
    "unscored": Design(hidden="unscored"),
    "unfinished": Design(60, (0.95,), looks=(0.5, 0.95, 1.0)),
    "pooled": Design(40, (0.95,), runs=3),
    "stopped": Design(analysis=STOPS, looks=(0.4, 1.0)),
    "stopped_ceiling": Design(60, (1.0,), analysis=STOPS),
    "stopped_repeats": Design(50, repeats=2, analysis=STOPS),
    "best": Design(60, (0.95,), candidates=4, analysis=STOPS | {"goal": "best"}),
}
DESIGNS |= {
    f"{name}_advised": replace(DESIGNS[name], advised=True)
    for name in ("stopped", "stopped_ceiling", "stopped_repeats")
}
DESIGNS |= {
    "small_advised": Design(30, advised=True),
    "small_repeats_advised": Design(15, repeats=3, advised=True),
}


def planned(design, number):
    """A run in which every trial has an attempt, whose marks each study replaces."""
    plan = make_plan(
        ["baseline", *(f"candidate{at}" for at in range(design.candidates))],
        [f"task{at}" for at in range(len(design.rates))],
        design.scenes // len(design.rates),
        seed=number,
        seeds=tuple(range(design.repeats)),
        paired=design.paired,
        order="random",
        analysis=Analysis(outcome="progression" if design.graded else "success", **design.analysis),
        defaults=Defaults(stopping_version=2),
    )
    at = START + timedelta(days=number)
    scored = Result(end=End.SUCCESS), (Verdict(by="host", author="", at=at, marks=marks(1.0)),)
    attempts = (
        Attempt(Path(f"{n}-A"), Opening(trial=trial.id), *scored, listed=True)
        for n, trial in enumerate(plan.trials, start=1)
    )
    manifest = Manifest(id=str(number), created_at=at, host=BARE, plan=plan)
    return Run(Path(), manifest, tuple(attempts), ())


@cache
def marks(value):
    return Marks(success=value > 0, progression=value)


def drawn(design, tasks, worse_by, studies, random):
    """(scenes, studies, policies, repeats) values. The first candidate is `worse_by` worse, and
    any others by the margin."""
    gaps = np.array([0, worse_by, *[design.margin] * (design.candidates - 1)])
    score = np.mean(design.scores) if design.graded else 1
    rates = np.array(design.rates)[tasks, None, None] - gaps / score
    shape = len(tasks), studies, len(gaps)
    ease = np.sqrt(RHO) * random.standard_normal((*shape[:2], 1) if design.paired else shape)
    chances = special.ndtr((special.ndtri(rates) - ease) / np.sqrt(1 - RHO))[..., None]
    values, again = (random.random((2, *shape, design.repeats)) < chances).astype(float)
    hidden = (values == 0) & (random.random(values.shape) < 1 / 3) & bool(design.hidden)
    hidden[:, :, 0] = False
    if design.graded:
        values *= random.choice(design.scores, (*shape[:2], 1, 1))
    return np.where(hidden, again, values), hidden


def as_advised(design, found, first, worse_by, random):
    """The interval after the study that the gate names, for one task. After an early stop it stands
    alone, and otherwise it is pooled with the `first` values."""
    if design.analysis:
        size, first = scenes_for_margin(found.variance, design.margin, ALPHA), first[:0]
    else:
        size = found.scenes_in_all(design.margin)
    more, _ = drawn(design, [0] * (size - len(first)), worse_by, 1, random)
    values, scenes = np.concatenate([first, more[:, 0]]), np.arange(size).repeat(design.repeats)
    sides = (Sample(values[:, at].ravel(), None, scenes.tolist()) for at in (1, 0))
    return compare(*sides, look=Look.UNPLANNED if len(first) else Look.PLANNED).interval


def verdicts(design, worse_by, studies):
    """The shares of studies that ever pass, and that ever fail."""
    runs = [planned(design, number) for number in range(design.runs)]
    plan, pools = runs[0].plan, [pool_runs(runs[: at + 1]) for at in range(design.runs)]
    tasks = [int(scene.task[-1]) for run in runs for scene in run.plan.scenes]
    values, hidden = drawn(design, tasks, worse_by, studies, random := np.random.default_rng(1))
    ran = np.full(values.shape[1:3], len(values))
    if plan.analysis.stop_early:
        ran = follow(stopping_of(plan).new_rule(len(values), studies), values.mean(axis=3))
    names, rows = list(plan.policies), pools[-1].rows
    scenes = [(n + 1, s.task, s.index) for n, run in enumerate(runs) for s in run.plan.scenes]
    places = [
        (scenes.index((row.run, row.task, row.trial.scene)), names.index(row.policy))
        for row in rows
    ]

    @cache
    def row_as(at, value, fate):
        if fate in ("pending", "spared", "unscored"):
            status = "unscored" if fate == "unscored" else "pending"
            return replace(rows[at], marks=None, status=status, spared=fate == "spared")
        return replace(rows[at], marks=marks(value), charged=rows[at].attempts * (fate == "void"))

    def asked(study, pool, reached):
        own, gone, until = values[:, study].tolist(), hidden[:, study].tolist(), ran[study].tolist()
        now = []
        for at, (scene, policy) in enumerate(places[: len(pool.rows)]):
            repeat = rows[at].trial.seed
            fate = design.hidden * gone[scene][policy][repeat]
            if scene >= min(reached, until[policy]):
                fate = "spared" if until[policy] <= reached else "pending"
            now.append(row_as(at, own[scene][policy][repeat], fate))
        means = [values[: until[p], study, p].mean() + until[p] for p in range(1, len(names))]
        leader = 1 + int(np.argmax(means))
        trials = Trials(replace(pool, rows=tuple(now)))
        found = bounds(trials, measure_named(trials, pool.outcome), names[leader], "baseline")
        if (
            design.advised
            and reached == len(values)
            and found.against(design.margin) == "undecided"
        ):
            after = as_advised(design, found, values[:, study], worse_by, random)
            found = replace(found, interval=after)
        return found.against(design.margin)

    looks = [(pool, round(share * len(values))) for pool in pools for share in design.looks]
    found = [{asked(study, *look) for look in looks} for study in range(studies)]
    return [np.mean([verdict in each for each in found]) for verdict in ("pass", "fail")]


def main():
    print("| Design | Scenes | Margin | Passed at the margin | Failed there | Passed if as good |")
    print("|---|---|---|---|---|---|")
    worst = 0.0
    for name in sys.argv[1:] or DESIGNS:
        design = DESIGNS[name]
        passed, failed = verdicts(design, design.margin, AT_THE_MARGIN)
        power, _ = verdicts(design, 0.0, AS_GOOD)
        worst, size = max(worst, passed, failed), design.scenes * design.runs
        cells = name, size, design.margin, f"{passed:.1%}", f"{failed:.1%}", f"{power:.0%}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    sys.exit(int(worst > 0.05))


if __name__ == "__main__":
    main()
