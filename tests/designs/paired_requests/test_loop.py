"""Paired requests through the loop, on a dial that has a goal on either side."""

from dataclasses import replace

import pytest
import yaml
from typer.testing import CliRunner

from robotrial import InputError, Judgement
from robotrial.cli.main import app
from robotrial.running.judging import score_all, to_score
from robotrial.running.operator import Scored
from robotrial.store.access import open_run
from robotrial.store.records import Marks
from tests.fakes import Dial, Turner, dial_study, turners
from tests.invocations import Scripted, ends, invoke

UP, DOWN = "up reached", "down reached"
VOCABULARY = {
    "predicates": {"reached": {"arguments": [["up", "down", "home"]], "words": "{} reached"}},
    "at_start": [],
    "nouns": {name: name for name in ("up", "down", "home")},
}
PAIRS = """\
scene: dial/left
pairs:
  plain:
    a: {request: go up, goal: {reached: up}}
    b: {request: go down, goal: {reached: down}}
  polite:
    a: {request: please go up, goal: {reached: up}}
    b: {request: please go down, goal: {reached: down}}
"""


class Fork(Dial):
    """At full speed either goal takes three steps."""

    def native_tasks(self):
        return [replace(t, definition={"vocabulary": VOCABULARY}) for t in super().native_tasks()]

    def reset(self, scene, meaning):
        self.rivals = [name for _, name in scene.definition.get("rivals", ())]
        return super().reset(scene, meaning)

    def observe(self, cameras):
        seen, turned = super().observe(cameras), self.joints[0]
        if not (seen.judgement and self.rivals):
            return seen
        holds = {"up": turned > 0.5, "down": turned < -0.5, "home": abs(turned) < 0.1}
        goals = {f"{name} reached": bool(holds[name]) for name in self.rivals}
        return replace(seen, judgement=Judgement(False, goals))


@pytest.fixture
def study(tmp_path):
    def study(text=PAIRS, physical=False, **changes):
        (tmp_path / "fork.yaml").write_text(text)
        keys = {"tasks": [str(tmp_path / "fork.yaml")], "scenes": 1, "video": False} | changes
        host = {"type": f"{__name__}:Fork", "physical": physical}
        return dial_study(host=host, design="paired_requests", **keys)

    return study


def test_a_rollout_stops_at_either_goal_and_only_the_requested_one_is_a_success(study, tmp_path):
    policies = {"up": Turner(1.0), "down": Turner(-1.0), "still": Turner(0.0)}
    run = invoke(study(), tmp_path / "run", **policies)
    assert len(run.attempts) == 24
    for outcome in run.outcomes():
        trial, marks, result = outcome.trial, outcome.counted.marks, outcome.counted.result
        assert (str(result.end), result.steps, marks.goals, marks.retained) == {
            "up": ("attained", 3, (UP,), True),
            "down": ("attained", 3, (DOWN,), True),
            "still": ("step_limit", 20, (), None),
        }[trial.policy]
        wanted = (trial.policy, trial.condition) in (("up", "request_a"), ("down", "request_b"))
        assert marks.success == wanted
    told = [query.instruction for query in policies["up"].queries]
    assert told.count("") >= 2 and {"go up", "please go down"} < set(told)


def test_conditions_fixtures_and_the_native_task_of_one_scene_share_its_start(study, tmp_path):
    keys = study(scenes=2)
    keys["tasks"] += ["dial"]
    run = invoke(keys, tmp_path / "run", up=Turner())
    starts = {}
    for outcome in run.outcomes():
        cell = outcome.trial.task, outcome.trial.scene
        starts.setdefault(outcome.counted.opening.scene_hash, []).append(cell)
    shared = [["dial/left", *["fork/plain"] * 4, *["fork/polite"] * 4], ["dial/right"]]
    expected = [[(task, scene) for task in tasks] for tasks in shared for scene in (0, 1)]
    assert sorted(map(sorted, starts.values())) == sorted(expected)


def test_practice_says_which_goal_was_attained(study, tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study(policies=turners(down=-1.0))))
    result = CliRunner().invoke(
        app, ["try", str(tmp_path / "study.yaml"), "--policy=down", "--yes"]
    )
    assert result.exit_code == 0 and f"after 3 steps ({DOWN})" in result.output


def test_a_goal_that_turns_out_to_hold_at_the_start_is_refused(study, tmp_path):
    with pytest.raises(InputError, match="already holds at the start of scene 0"):
        invoke(
            study(PAIRS.replace("reached: down", "reached: home")), tmp_path / "run", up=Turner()
        )


def test_an_operators_goals_decide_success_now_and_when_scored_later(study, tmp_path):
    def says(*goals):
        return Scored(Marks(success=False, goals=goals, retained=False, note="seen"))

    operator = Scripted(scores=[says(UP)] * 4 + [None] * 4, stop_at=2)
    run = invoke(study(physical=True), tmp_path / "run", operator, zebrafish=Turner())
    assert ends(run) == ["stopped"] * 8 and {a.result.steps for a in run.attempts} == {2}
    assert all(asked.retention for asked in operator.placings + operator.scorings)
    assert "zebrafish" not in repr(operator.shown)
    # The second fixture is placed by the first one's start image.
    assert {p.ghost for p in operator.placings[1:]} == {run.attempts[0].start_image("scene")}

    with open_run(tmp_path / "run", "rater") as writer:
        score_all(writer, Scripted([says(UP, DOWN)] * 4), to_score(writer, False, False, None))
        outcomes = writer.run().outcomes()
    assert {(o.trial.task, o.trial.condition) for o in outcomes if o.counted.marks.success} == {
        ("fork/plain", "request_a"),
        ("fork/polite", "request_a"),
        ("fork/polite", "request_b"),
    }
    assert {(o.counted.marks.retained, o.counted.marks.note) for o in outcomes} == {(False, "seen")}
