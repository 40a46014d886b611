"""What a report must own up to."""

import json
from dataclasses import replace

from robotrial.measures.safety import load_profile
from robotrial.reporting.build import write_report
from robotrial.store.records import End, Ruling
from robotrial.study.plan import PlannedHost, PlannedPolicy
from tests.synthetic import PROBED, START, Take, event, make_plan, write_run


def test_crashes_a_shared_server_and_late_rulings_are_noted(tmp_path, no_figures):
    plan = make_plan(scenes=3)
    run = write_run(
        tmp_path / "run",
        plan,
        lambda trial: Take(False, End.POLICY_FAULT) if trial.policy == "b" else True,
        events=[event("caution", plan, text="They have one url.")] * 2,
    )
    late = Ruling(end=End.RETAKE, author="lab", at=START, reason="why", after_unblinding=True)
    run = replace(run, attempts=(replace(run.attempts[0], rulings=(late,)), *run.attempts[1:]))
    said = write_report([run]).findings
    assert "unusable actions, which also cuts a rollout short: b (3 trials)" in said
    assert said.count("They have one url.") == 1
    assert "Made after unblinding: 1 retake or ruling." in said


def test_a_verdict_that_reverses_another_is_disclosed_with_its_reason(tmp_path, no_figures):
    def later(attempt, success, **fields):
        marks = attempt.marks.model_copy(update={"success": success})
        verdict = attempt.verdict.model_copy(update={"by": "operator", "marks": marks, **fields})
        return replace(attempt, verdicts=(*attempt.verdicts, verdict))

    run = write_run(tmp_path / "run", make_plan(scenes=2), lambda _: True)
    a, b, c, d = run.attempts
    attempts = (
        later(a, False, reason="it slid out", after_unblinding=True),
        later(b, False, reason="wrong cup"),
        later(c, True, reason="a note", after_unblinding=True),
        later(d, False, by="second_rater"),
    )
    report = write_report([replace(run, attempts=attempts)])
    folder, words = report.path.parent, "changed success in 2 attempts, 1 after unblinding."
    assert words in report.findings and words in (folder / "methods.md").read_text()
    assert "“it slid out” and “wrong cup”" in report.path.read_text()
    assert json.loads((folder / "summary.json").read_text())["rescored_attempts"] == 2


def test_rescoring_and_a_spec_that_never_applies_are_disclosed(tmp_path, no_figures):
    path = tmp_path / "lax.yaml"
    path.write_text("specs: {gentle: {formula: always(tilt_deg < 1), requires: deformable}}")
    run = write_run(tmp_path / "run", make_plan(scenes=2), lambda _: Take(peaks={}), PROBED)
    assert "rescored" not in write_report([run]).findings
    report = write_report([run], profile=load_profile(path))
    assert "rescored under the profile lax, in place of the plan's default" in report.findings
    assert "Active in no task, so not checked: the profile's gentle" in report.findings
    assert "chosen after the trials" in (report.path.parent / "methods.md").read_text()

    bare = write_run(tmp_path / "bare", make_plan(scenes=2), lambda _: True)
    assert "lax is not used" in write_report([bare], profile=load_profile(path)).findings


def test_a_recording_is_called_a_simulation_and_names_its_simulator(tmp_path, no_figures):
    policies = {"mine": PlannedPolicy(kind="imported", source="script")}
    plan = make_plan(policies, scenes=2, host=PlannedHost(type="recorded"))
    report = write_report([write_run(tmp_path / "run", plan, lambda _: True)])
    assert "not a real robot's results" in report.findings and "imported" not in report.findings
    methods = (report.path.parent / "methods.md").read_text()
    assert "in simulation" in methods and "mujoco 4" in methods and "frozen" not in methods


def test_no_policy_among_equals_has_the_highest_safety(tmp_path, no_figures):
    plan = make_plan(policies=tuple("abcdef"), scenes=2)
    report = write_report([write_run(tmp_path, plan, lambda _: Take(peaks={}), PROBED)])
    said = report.path.read_text()
    assert "with the same Safety as all the others, was safe in 2 of 2" in said
    assert "highest Safety" not in said
