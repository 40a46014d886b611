from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest

import robotrial
from robotrial.audit.audit import audit_run
from robotrial.designs.factors import running
from robotrial.running.setup import set_up
from robotrial.study.study import read_study
from tests.designs.factors.lit import Looker, reported, study
from tests.fakes import Turner, turners
from tests.invocations import Scripted, invoke


def planned(source):
    with set_up(read_study(source), planning=True) as setup:
        return setup.plan(attended=False)


def typed(tmp_path, text):
    path = tmp_path / "study.yaml"
    path.write_text(
        "host: {type: 'tests.designs.factors.lit:Lit'}\ntasks: dial/left\nscenes: 1\n"
        f"policies: {{a: {{builtin: 'tests.fakes:Turner'}}}}\n{text}\n"
    )
    return planned(path)


def test_plain_trials_are_those_of_a_study_without_factors(tmp_path):
    factors = {"light": [1.0, 0.25], "latency_ms": [0, 200], "image_noise": [0, 0.1]}
    varied = invoke(study(factors), tmp_path / "varied", a=Looker())
    usual = invoke(study(), tmp_path / "usual", a=Looker())
    plain = {each.trial.id: each for each in varied.outcomes() if not each.trial.aside}
    assert len(varied.plan.trials) == 4 * len(plain) == 4 * len(usual.plan.trials)
    for theirs in usual.outcomes():
        ours = plain[theirs.trial.id]
        assert (ours.trial, ours.marks) == (theirs.trial, theirs.marks)
        traces = ours.counted.trace(), theirs.counted.trace()
        assert traces[0].keys() == traces[1].keys()
        np.testing.assert_array_equal(*(each["sent_action"] for each in traces))
    late = [each.counted for each in varied.outcomes() if "latency" in each.trial.condition]
    assert all("age_s" in each.trace() for each in late)
    assert not audit_run(varied.folder).failures


def test_levels_mean_the_same_however_they_are_typed(tmp_path):
    clean = typed(tmp_path, "factors: {light: [1, 0.5], blank_camera: [none, wrist]}")
    other = "factors:\n  Light: [1.0, '.50']\n  blank camera:\n    - null\n    - wrist"
    assert typed(tmp_path, other) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "factors: {fog: [0, 1]}",
            r"(?s):5: this host has no factor 'fog'.*light: the light: 0 to",
        ),
        ("factors: {latency: [0, 1]}", "did you mean 'latency_ms'"),
        ("factors: {light: [1, 7]}", "light cannot be 7. It is the light: 0 to 2"),
        ("factors: {light: [on, off]}", "light cannot be 'on'"),
        ("factors: {latency_ms: [0, 200ms]}", "cannot be '200ms'"),
        ("factors: {light: [0.5, 1]}", r"first level is the plain one.*write \[1, 0.5\]"),
        ("factors: {light: [1, 0.5, 1.0]}", "the level 1 twice"),
        ("factors: {light: 0.5}", "a list of 2 to 20 levels"),
        ("factors: [light]", "names with their levels"),
        ("factors: {image_noise: [0, 0.0001]}", "too small to change a pixel"),
        ("factors: {blank_camera: [none, head]}", "none, scene, wrist"),
        ("factors: {light: [1, 0]}\nanalysis: {stop_early: true}", "cut its factors' tests short"),
        ("factors: {light: [1, 0]}\nanalysis: {goal: best}", "cut its factors' tests short"),
        ("factors: {light: [1, 0]}\ncross: [light]", "two names or more"),
        ("factors: {light: [1, 0]}\ncross: [light, wordings]", "no task has labelled wordings"),
        ("cross: [light, table]", "needs 'factors'"),
    ],
)
def test_bad_factors_are_refused(tmp_path, text, message):
    with pytest.raises(robotrial.InputError, match=message):
        typed(tmp_path, text)


def test_a_level_is_spelt_as_its_host_does():
    typed, clean = (
        study({"blank_camera": each}, policies=turners(a=1))
        for each in (["None", "Wrist"], ["none", "wrist"])
    )
    assert planned(typed) == planned(clean)


def test_a_delay_that_adds_no_step_is_refused(tmp_path):
    """At 15 Hz, 100 ms and 130 ms are both two steps."""
    policies = {"a": {"builtin": "tests.fakes:Turner", "latency_ms": 100}}
    with pytest.raises(robotrial.InputError, match=r"=30 changes nothing for a.*above 33\.33"):
        invoke(study({"latency_ms": [0, 200, 30]}, policies=policies), tmp_path / "run")
    invoke(study({"latency_ms": [0, 34]}, policies=policies), tmp_path / "run")


def test_factors_change_one_at_a_time_unless_they_are_crossed():
    wordings = [{"text": "lift it", "label": "plain"}, {"text": "raise it", "label": "other"}]
    task = {"name": "cup", "wordings": wordings, "max_steps": 5}

    def conditions(**keys):
        factors = {"lamp": ["on", "off"], "latency_ms": [0, 50], "cloth": ["red", "blue"]}
        host = {"type": "droid", "scene_camera": "1", "wrist_camera": "2"}
        source = {"host": host, "tasks": [task], "scenes": 1, "policies": turners(a=1)}
        return Counter(
            each.condition for each in planned(source | keys | {"factors": factors}).trials
        )

    alone = [
        "plain",
        "other",
        *(f"plain + {x}" for x in ("lamp=off", "latency_ms=50", "cloth=blue")),
    ]
    assert conditions() == Counter(alone)
    both = "plain + lamp=off + cloth=blue"
    assert conditions(cross=["lamp", "cloth"]) == Counter([*alone, both])
    assert conditions(cross=["lamp", "wordings"]) == Counter([*alone, "other + lamp=off"])


@pytest.mark.parametrize(
    ("name", "early", "late"),
    [
        ("dud", "changes nothing in the start's", "changed nothing in any start of dial/left"),
        ("leaky", "calls this factor visual", "leave the physics alone"),
    ],
)
def test_a_factor_that_does_not_do_as_it_says_is_an_error(tmp_path, monkeypatch, name, early, late):
    source = study({name: [0, 1], "weight_kg": [0, 2]})
    with pytest.raises(robotrial.InputError, match=early):
        invoke(source, tmp_path / "run", a=Turner())
    assert not (tmp_path / "run").exists()
    monkeypatch.setattr(running, "_check_effects", lambda *_: None)
    run = invoke(source, tmp_path / "run", a=Turner())
    failures = audit_run(run.folder).failures
    assert failures and all(late in each.problem for each in failures)
    assert ("Error: dud=1 changed nothing" in reported(run)[1]) == (name == "dud")


def test_only_the_policy_sees_changed_images_and_they_can_be_replayed(tmp_path):
    policy = Looker(history=(1,))
    factors = {"image_noise": [0, 0.1], "blank_camera": ["none", "scene"]}
    run = invoke(study(factors, scenes=1, video=True), tmp_path / "run", a=policy)
    images = [query.images["scene"] for query in policy.queries]
    assert sum(not image.any() for image in images) == 5
    first, second, *_ = (query for query in policy.queries if query.images["scene"].std())
    assert first.images["scene"].std() == pytest.approx(25.5, rel=0.05)
    np.testing.assert_array_equal(first.images["scene"], first.earlier[1]["scene"])
    assert abs(np.corrcoef(*(q.images["scene"].ravel() for q in (first, second)))[0, 1]) < 0.1

    tables = robotrial.load_run(run.folder)
    (attempt,) = tables.trials.attempt[tables.trials.image_noise == 0.1]
    clean, seen = (tables.frames(attempt, seen=x)["scene"].astype(int) for x in (False, True))
    assert clean[0].std() < 1
    # The video's compression moves a shade a little.
    assert np.abs(seen[0] - first.images["scene"]).max() <= 3
    assert np.abs(seen[3] - second.earlier[1]["scene"]).max() <= 3
    assert np.abs(seen[4] - second.images["scene"]).max() <= 3
    assert {each.opening.brightness for each in run.attempts} == {120}


def test_blur_spreads_an_edge_as_a_gaussian_does():
    from scipy.ndimage import gaussian_filter

    from robotrial.designs.factors.images import shown

    image = np.zeros((40, 40, 3), np.uint8)
    image[:, 20:] = 200
    expected = gaussian_filter(image.astype(float), (3, 3, 0))
    assert np.abs(shown(image, "scene", {"image_blur_px": 3}, 0) - expected).max() < 4


def test_an_operator_changes_the_lamp_once_a_scene_and_the_light_has_not_drifted(tmp_path):
    operator = Scripted()
    source = study({"lamp": [True, False], "latency_ms": [0, 1]}, physical=True, scenes=6)
    run = invoke(source, tmp_path / "run", operator, a=Turner(), b=Turner())
    lamps = [(trial.levels or {}).get("lamp", "on") for trial in run.plan.trials]
    assert sum(a != b for a, b in pairwise(lamps)) == 6
    places = {level: [at for at, each in enumerate(lamps) if each == level] for level in set(lamps)}
    assert np.mean(places["on"]) == np.mean(places["off"])
    scenes = [scene for scene, _ in groupby(trial.scene for trial in run.plan.trials)]
    assert sorted(scenes) == list(range(6))
    for placing, lamp, before in zip(operator.placings, lamps, [None, *lamps], strict=False):
        change, check = (
            f"Before this trial, change lamp to: {lamp}.",
            f"Check that lamp is: {lamp}.",
        )
        assert placing.duties == (check if lamp == before else change,)
        assert placing.policy is None
        assert placing.brightness in (None, 120 if lamp == "on" else 36)
    assert not [note for note in operator.notes if "light" in note]
    assert reported(run)[0]["light_drift_attempts"] == 0
    assert not audit_run(run.folder).failures


@pytest.mark.parametrize(("name", "message"), [("blur", "image_blur_px"), ("seed", "a column")])
def test_an_operators_factor_needs_a_name_of_its_own(name, message):
    with pytest.raises(robotrial.InputError, match=message):
        planned(study({name: [0, 1]}, physical=True, policies=turners(a=1)))


def test_a_run_grows_but_keeps_its_levels(tmp_path):
    out, factors = tmp_path / "run", {"light": [1, 0.25]}
    invoke(study(factors), out, a=Looker())
    with pytest.raises(robotrial.InputError, match=r"factors\.light\.levels"):
        invoke(study({"light": [1, 0.5]}), out, a=Looker())
    run = invoke(study(factors, scenes=3), out, a=Looker(), b=Turner())
    assert run.counts()["scored"] == 12
    assert not audit_run(out).failures
    assert reported(run)[0]["factors"]["light"]["interactions"][0]["difference"] == -1


def test_on_the_twin_only_the_policy_that_looks_suffers(tmp_path):
    source = {
        "host": "twin",
        "policies": {name: {"builtin": name} for name in ("pixel", "oracle")},
        "tasks": ["tabletop/banana_on_plate"],
        "scenes": 1,
        "video": False,
        "max_steps": 200,
        "factors": {"light": [1, 0.02], "camera_shift_m": [0, 0.2]},
    }
    outcomes = invoke(source, tmp_path / "run").outcomes()
    pixel = {o.trial.condition: o.marks.success for o in outcomes if o.trial.policy == "pixel"}
    assert pixel == {"standard": True, "light=0.02": False, "camera_shift_m=0.2": False}
    oracle = [o for o in outcomes if o.trial.policy == "oracle"]
    assert all(each.marks.success for each in oracle)
    assert len({each.counted.trace()["sent_action"].tobytes() for each in oracle}) == 1


def test_a_change_is_asked_for_though_the_trial_that_was_to_bring_it_is_skipped(tmp_path):
    operator = Scripted(stop_at=1)
    source = study({"lamp": ["on", "off"]}, physical=True, scenes=6)
    away = Turner(replies=dict.fromkeys(range(1, 99), robotrial.Outage("the server is down")))
    run = invoke(source, tmp_path / "run", operator, a=away, b=Turner())
    trials = {trial.id: trial for trial in run.plan.trials}
    lamps = [(trials[a.opening.trial].levels or {}).get("lamp", "on") for a in run.attempts]
    asked = ["change" in placing.duties[0] for placing in operator.placings]
    assert [a.opening.trial for a in run.attempts] != list(trials)
    assert asked == [before != lamp for before, lamp in pairwise([None, *lamps])]
