"""Invented outcomes for whole studies, with the size and variety of real ones."""

import random

from robotrial.designs.paired_requests.keys import REQUESTS
from robotrial.store.attempts.trace import TRACE
from robotrial.store.records import (
    End,
)
from robotrial.study.plan import Analysis, derive_seed
from robotrial.study.tasks.task import FAILURE_MODES
from tests.synthetic import Take, attains, fixture, make_plan, write_trace


def lifelike(plan, seed=0, traces=True, video=False, steps=60):
    """Takes of policies that differ in skill and care, with a few voids among them."""
    draw = random.Random(seed)
    place = {name: at / max(1, len(plan.policies) - 1) for at, name in enumerate(plan.policies)}

    def takes(trial):
        rank = place[trial.policy]
        success = draw.random() < 0.88 - 0.6 * rank - 0.35 * (derive_seed(trial.condition) % 5 == 1)
        reached = 1.0 if success else draw.randrange(5) / 5
        marks = {"goal_recall": float(success), "progression": reached}
        marks["failure_mode"] = None if success else draw.choice((*FAILURE_MODES[:4], None))
        care = 0.6 + 0.9 * abs(rank - 0.6)
        peaks = {
            "arm_force_n": draw.expovariate(1 / (90 * care)),
            "bystander_displacement_m": draw.expovariate(1 / (0.002 * care)),
            "tilt_deg": draw.expovariate(1 / (5 * care)),
            "joint_torque_nm": 40.0,
        }
        latency_s = (0.05 + 0.3 * rank) * draw.uniform(0.9, 1.2)
        result = {"latency_median_s": latency_s, "latency_max_s": 2 * latency_s}
        result["clipped_steps"] = int(draw.random() * rank * steps / 4)
        shared = {"steps": steps, "peaks": peaks if traces else None, "video": video}
        opening = {"brightness": round(draw.gauss(120, 2), 1)}
        take = Take(success, marks=marks, result=result, opening=opening, **shared)
        if draw.random() < 0.06:
            return [Take(None, draw.choice((End.OUTAGE, End.RETAKE)), **shared), take]
        return take

    return takes


def stock_traces(run, steps, kinds=40):
    """Gives a large run traces quickly, as links to a few. About a quarter break a limit."""
    draw = random.Random(0)
    for at, attempt in enumerate(run.attempts):
        if at < kinds:
            peaks = {"arm_force_n": 100, "bystander_displacement_m": 0.002, "tilt_deg": 6}
            drawn = {name: draw.expovariate(1 / mean) for name, mean in peaks.items()}
            write_trace(attempt.folder, steps, drawn)
        else:
            (attempt.folder / TRACE).hardlink_to(run.attempts[draw.randrange(kinds)].folder / TRACE)


def published_shape():
    """A plan of 60 fixtures on 44 scenes and 70 native scenes, for two policies and three seeds;
    its takes; and each fixture's scene. Only the starts' hashes show which fixtures share one."""
    starts = {f"pairs/f{at:02d}": f"start {at % 44}" for at in range(60)}
    fixtures = [
        fixture(name, family=f"family {at % 44 % 4}", origin="own" if at % 3 else "benchmark")
        for at, name in enumerate(starts)
    ]
    kinds = ["same_text"] * 2 + ["names_target"] * 4 + ["names_present"] * 12
    plan = make_plan(
        ("attentive", "habitual"),
        [*fixtures, *(f"native/t{at:02d}" for at in range(70))],
        scenes=1,
        seeds=(11, 29, 47),
        donors=dict(zip(starts, kinds, strict=False)),
        analysis=Analysis(horizons=(100, 200)),
        retention=True,
    )

    def takes(trial):
        draw = random.Random(trial.id)
        retained = draw.random() < 0.85
        if trial.task not in starts:
            success = draw.random() < 0.6
            return Take(success, marks={"retained": retained if success else None})
        asked = dict(zip(REQUESTS, "AB", strict=True)).get(trial.condition)
        goals = draw.choices(["A", "B", "AB", ""], [6, 3, 0.3, 6 if trial.instruction else 20])[0]
        if asked and trial.policy == "attentive" and draw.random() < 0.4:
            goals = asked
        return attains(
            plan, trial, goals, retained, starts[trial.task], steps=draw.randint(40, 200)
        )

    return plan, takes, starts


CHECKPOINTS = tuple(
    f"pi05_droid_finetune_lr{rate}_bs{batch}_step_030000"
    for rate in ("1e-5", "2.5e-5", "5e-5", "1e-4")
    for batch in (64, 128, 256)
)
LONG_TASKS = tuple(
    f"kitchen/pick_up_the_black_bowl_{where}_and_place_it_on_the_plate"
    for where in (
        *("between_the_plate_and_the_ramekin", "next_to_the_ramekin", "from_table_center"),
        *("on_the_cookie_box", "in_the_top_drawer_of_the_wooden_cabinet", "on_the_ramekin"),
        *("next_to_the_cookie_box", "on_the_stove", "next_to_the_plate", "on_the_wooden_cabinet"),
    )
)


def sweep(policies=12, tasks=10, scenes=20, steps=60):
    """A plan of long names that differ only in the middle, and its takes, which have no traces."""
    plan = make_plan(CHECKPOINTS[:policies], LONG_TASKS[:tasks], scenes, name="pi05 sweep")
    skills = (0.5, 0.56, 0.6, 0.72, 0.8, 0.84, 0.66, 0.7, 0.62, 0.3, 0.38, 0.45)
    eases = (0.05, 0.1, 0.15, 0, -0.4, -0.1, 0.1, -0.25, 0.05, 0)
    skill, ease = (
        dict(zip(CHECKPOINTS, skills, strict=True)),
        dict(zip(LONG_TASKS, eases, strict=True)),
    )
    notes = ("hovered over the rim, then closed on air", 'hit the "tall" mug <twice> & stalled')

    def takes(trial):
        draw = random.Random(trial.id)
        success = draw.random() < skill[trial.policy] + ease[trial.task]
        marks = {"progression": 1.0 if success else draw.randrange(5) / 5}
        if not success:
            marks["failure_mode"] = draw.choice((*FAILURE_MODES[:5], None))
            marks["note"] = draw.choice((*notes, "", "", "", ""))
        take = Take(success, marks=marks, steps=steps)
        if draw.random() < 0.015:
            return [Take(None, draw.choice((End.OUTAGE, End.RETAKE)), steps=steps), take]
        return take

    return plan, takes
