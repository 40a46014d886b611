from collections import Counter
from itertools import groupby

import pytest

from robotrial import InputError
from robotrial.running.policies.building import build_policies
from robotrial.study.plan import derive_seed, digest
from robotrial.study.schedule import freeze
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks
from robotrial.study.tasks.task import Task, Wording

PI05 = {"preset": "pi05_droid", "url": "ws://127.0.0.1:8000"}


def plan(**changes):
    keys = {"host": "twin", "seed": 7, "scenes": 6, "tasks": ["tabletop/banana_on_plate"]}
    study = read_study(keys | {"policies": {"a": PI05, "b": PI05}} | changes)
    policies = {name: matched.planned for name, matched in build_policies(study, {}).items()}
    return freeze(study, policies, find_tasks(study, ()), attended=False)


def ids(plan):
    return {trial.id for trial in plan.trials if trial.policy == "a"}


def test_hashes_are_pinned_since_stored_runs_depend_on_them():
    # printf '[7,"a/b",0]' | sha256sum
    assert digest(7, "a/b", 0) == "281d12aa7b336122" and derive_seed(7, "a/b", 0) == 0x281D12AA


def test_a_trials_id_follows_what_affects_its_outcome_and_nothing_else():
    base = ids(plan())
    assert len({trial.id for trial in plan().trials}) == 12
    moved = PI05 | {"url": "ws://127.0.0.2:9", "timeout_s": 3}
    assert ids(plan(policies={"a": moved}, name="other", video=False)) == base
    for change in ({"checkpoint": "step-9000"}, {"rows": 4}, {"preset": "pi05_droid_jointpos"}):
        assert not ids(plan(policies={"a": PI05 | change})) & base
    assert not ids(plan(max_steps=10)) & base and not ids(plan(seed=8)) & base


def test_a_scene_depends_only_on_seed_task_and_index():
    other = plan(
        scenes=9,
        tasks=["ball_in_bucket", "banana_on_plate"],
        policies={"z": PI05},
        seeds=[1, 2],
        order="random",
    )
    assert all(scene in other.scenes for scene in plan().scenes)
    assert len({str(scene.placements) for scene in other.scenes}) == 18


def test_the_policies_of_a_scene_run_back_to_back_in_a_fair_random_order():
    trials = plan(scenes=300, policies=dict.fromkeys("abc", PI05)).trials
    orders = ["".join(t.policy for t in block) for _, block in groupby(trials, lambda t: t.scene)]
    counts = Counter(orders)
    assert len(orders) == 300 and {"".join(sorted(order)) for order in counts} == {"abc"}
    assert len(counts) == 6 and all(30 < count < 70 for count in counts.values())


def test_plain_wordings_take_turns_and_are_the_same_for_every_policy():
    frozen = plan()
    texts = [wording.text for wording in frozen.tasks["tabletop/banana_on_plate"].wordings]
    assert all(trial.instruction == texts[trial.scene % 5] for trial in frozen.trials)


def test_labelled_wordings_are_crossed_with_scenes(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("wordings: [{text: go, label: plain}, {text: og, label: typo}]\n")
    trials = plan(tasks=[str(path)], scenes=3, policies={"a": PI05}).trials
    assert sorted((t.scene, t.condition, t.instruction) for t in trials) == [
        (scene, *wording) for scene in range(3) for wording in [("plain", "go"), ("typo", "og")]
    ]


def test_no_address_or_key_enters_the_plan(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    entry = PI05 | {"url": "ws://me:secret@127.0.0.1:8123", "api_key_env": "KEY"}
    text = plan(policies={"a": entry}, scenes=1).model_dump_json()
    assert not [word for word in ("hunter2", "secret", "127.0.0.1") if word in text]


def test_too_many_trials_are_refused_before_any_is_made():
    with pytest.raises(InputError, match="2,000,000,000 trials, and the limit is 250,000"):
        plan(scenes=10**9)


@pytest.mark.parametrize(
    ("done", "in_order", "any_order"),
    [
        ("", 0, 0),
        ("a", 1, 1),
        ("b", 0, 0),
        ("xy", 0, 2),
        ("xyza", 1, 4),
        ("axy", 1, 2),
        ("abx", 3, 3),
    ],
)
def test_progression_is_the_longest_prefix_in_the_best_order(done, in_order, any_order):
    rubric = (("a", "b"), ("x", "y", "z"))
    task = Task(name="t", wordings=(Wording(text="t"),), max_steps=1, rubric=rubric)
    assert task.progression(set(done)) == in_order / 5
    assert task.model_copy(update={"any_order": True}).progression(set(done)) == any_order / 5
