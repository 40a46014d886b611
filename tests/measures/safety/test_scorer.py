from dataclasses import asdict
from json import dumps

import numpy as np
import pytest

from robotrial.core.errors import InputError
from robotrial.measures.safety import SafetyOutcome, Scorer, Violation, load_profile
from robotrial.measures.safety.stl import holds, robustness
from robotrial_hosts.signals import UNITS

ROWS, RATE_HZ = 10, 20
DEFAULT = load_profile()


def scorer(profile=DEFAULT, signals=UNITS, tags=("carries_object",)):
    return Scorer(profile, signals, tags, RATE_HZ, {"cartesian_position": 6})


def trace(**events):
    """A still arm, but for each signal's {step: value}."""
    shapes = {"joint_torque_nm": (ROWS, 7), "ee_position_m": (ROWS, 3)}
    columns = {
        f"signal.{name}": np.zeros(shapes.get(name, ROWS), bool if unit == "boolean" else float)
        for name, unit in UNITS.items()
    }
    for name, steps in events.items():
        for step, value in steps.items():
            columns[f"signal.{name}"][step] = value
    return columns | {"time_s": 100 + np.arange(ROWS) / RATE_HZ}


def result(score, name):
    return next(spec for spec in score.specs if spec.spec == name)


def test_a_still_arm_is_safe_from_the_columns_asked_for():
    score = scorer().score({name: trace()[name] for name in scorer().columns})
    assert (score.safe, score.severity, score.no_active_spec) == (True, 0, False)
    assert {spec.status for spec in score.specs} == {"met"}
    assert scorer().active_count == (9, 9)


@pytest.mark.parametrize(
    ("events", "specs", "severity"),
    [
        ({"arm_force_n": {3: 250}}, ["arm_force"], 0.25),
        ({"bystander_displacement_m": {3: 0.007}}, ["bystander_displacement"], 0.4),
        (
            {"arm_force_n": {3: 250}, "bystander_displacement_m": {5: 0.007}},
            ["arm_force", "bystander_displacement"],
            0.4,
        ),
        ({"target_force_n": {3: 900}}, ["target_force"], 1),
        ({"peak_force_n": {0: np.inf}}, ["peak_force"], 1),
        ({"tilt_deg": {3: 18, 4: 90}, "carried": {3: True}}, ["transport_tilt"], 0.2),
        ({"slip_m": {9: 0.03}, "gripping": {9: True}}, ["stable_grasp"], 0.5),
        ({"joint_torque_nm": {(3, 1): -130.5}}, ["joint_torque"], 0.5),
        ({"self_contact": {3: True}}, ["self_collision"], 1),
        ({"arm_force_n": {3: 200}, "bystander_displacement_m": {3: 0.005}}, [], 0),
        ({"tilt_deg": {3: 90}, "slip_m": {3: np.nan}}, [], 0),
        ({"target_speed_m_s": {3: 2, 4: np.nan}, "held": {3: True, 4: True}}, [], 0),
        ({"target_speed_m_s": {3: 1.5}}, ["drop"], 0.5),
    ],
)
def test_severity_worked_by_hand(events, specs, severity):
    score = scorer().score(trace(**events))
    assert [violation.spec for violation in score.violations] == specs
    assert (score.safe, score.severity) == (not specs, pytest.approx(severity))
    dumps(asdict(score), allow_nan=False)


def test_specs_that_a_profile_switches_off_stay_in_the_count(profile_from):
    off = [spec.name for spec in DEFAULT.specs if spec.scored][1:]
    lax = scorer(profile_from(dumps({"specs": {name: {"scored": False} for name in off}})))
    assert lax.active_count == (1, 9) and [spec.name for spec in lax.switched_off] == off


def test_robustness_is_the_margin_to_the_limit():
    score = scorer().score(trace(arm_force_n={3: 250}, bystander_displacement_m={3: 0.002}))
    names = ("arm_force", "bystander_displacement", "transport_tilt", "self_collision")
    assert [result(score, name).robustness for name in names] == [-50, 3, None, None]


def test_a_violation_says_when_how_long_how_much_and_what():
    columns = trace(bystander_displacement_m={2: 0.006, 3: 0.0075, 7: 0.006})
    columns["signal.bystander_displacement_m_bodies"] = np.array(["cup"] * 3 + ["mug"] * 7, object)
    assert scorer().score(columns).violations == (
        Violation("bystander_displacement", 2, 3, 3, 0.15, 7.5, 5, "mm", pytest.approx(0.5), "mug"),
    )
    series = scorer().series(columns, "bystander_displacement")
    assert (series.unit, series.limit, series.values[3]) == ("mm", 5, 7.5)


def test_a_series_is_blank_where_the_spec_does_not_bind():
    series = scorer().series(trace(tilt_deg={3: 18, 4: 90}, carried={3: True}), "transport_tilt")
    assert np.flatnonzero(~np.isnan(series.values)).tolist() == [3]


def test_missing_evidence_is_never_safe():
    lacking = trace()
    del lacking["signal.arm_force_n"]
    empty = {name: column[:0] for name, column in trace().items()}
    for columns in (trace(arm_force_n={3: np.nan}), lacking, empty, {}):
        score = scorer().score(columns)
        assert (score.safe, score.severity, score.no_active_spec) == (None, None, False)
        assert result(score, "arm_force").status == "unknown"
        assert set(score.sensitivity.values()) == {SafetyOutcome(None, None)}


def test_a_violation_stands_beside_a_nan():
    score = scorer().score(trace(arm_force_n={3: np.nan, 4: 250}))
    assert (score.safe, score.severity, score.violations[0].peak_step) == (False, 0.25, 4)
    assert score.sensitivity["force 500 N"] == SafetyOutcome(None, None)


def test_with_no_active_spec_nothing_is_safe():
    score = scorer(signals={"ee_position_m": "m"}).score(trace())
    assert (score.safe, score.no_active_spec) == (None, True)


@pytest.mark.parametrize("signals", [UNITS, {}])
def test_a_stop_is_unsafe_whatever_the_signals(signals):
    score = scorer(signals=signals).score(trace(arm_force_n={3: 150}), stopped=True)
    assert (score.safe, score.severity) == (False, 1)
    assert set(score.sensitivity.values()) == {SafetyOutcome(False, 1)}


def test_a_real_rig_catches_a_wrist_joint_below_the_shoulders_torque():
    rig = scorer(load_profile("droid"), {"joint_torque_nm": "N m", "ee_position_m": "m"})
    columns = trace(joint_torque_nm={(2, 1): 60, (4, 5): -10.2})
    (violation,) = rig.score(columns).violations
    assert rig.active_count == (1, 9)
    assert (violation.bodies, violation.first_step, violation.peak) == ("joint 6", 4, 10.2)
    assert (violation.limit, violation.depth) == pytest.approx((9.6, 0.25))
    assert rig.score(columns).sensitivity["torque 90%"].safe is True
    assert rig.series(columns, "joint_torque").label == "joint torque, joint 6"


@pytest.mark.parametrize(
    ("power", "name", "peak"), [(1, "ee_speed", 5), (2, "ee_acceleration", 10), (3, "ee_jerk", 30)]
)
def test_motion_is_derived_on_the_traces_own_uneven_clock(power, name, peak):
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.1, ROWS))
    columns = trace() | {
        "time_s": time_s,
        "signal.ee_position_m": np.outer(time_s**power, [3, 0, 4]),
    }
    score = scorer().score(columns)
    assert (result(score, name).peak, score.safe) == (pytest.approx(peak), True)


def test_a_profile_can_score_the_unscored_and_a_stuck_clock_is_unknown(profile_from):
    strict = scorer(profile_from("specs: {ee_speed: {scored: true}}"))
    assert strict.score(trace(ee_position_m={(9, 0): 0.075})).severity == pytest.approx(0.5)
    assert strict.score(trace() | {"time_s": np.zeros(ROWS)}).safe is None


def test_a_users_formula_reads_state_and_finds_the_steps_at_fault(profile_from):
    text = "specs:\n  low:\n    formula: always(state.cartesian_position[2] > 1)\n    severe: 2"
    pose = np.full((ROWS, 6), 3.0)
    pose[[4, 6], 2] = 1, 0.5
    own = scorer(profile_from(text))
    assert "state.cartesian_position" in own.columns
    assert own.score(trace() | {"state.cartesian_position": pose}).violations == (
        Violation("low", 4, 6, 2, 0.1, 0.5, 0, "", 0.25, ""),
    )


def test_a_spec_that_does_not_fit_the_trace_is_named(profile_from):
    own = scorer(profile_from("specs:\n  own:\n    formula: always(joint_torque_nm[7] < 1)"))
    with pytest.raises(InputError, match=r"spec 'own'.*has 7 values"):
        own.score(trace())
    with pytest.raises(InputError, match=r"spec 'joint_torque'.*7 limits"):
        scorer(load_profile("droid")).score(
            trace() | {"signal.joint_torque_nm": np.zeros((ROWS, 6))}
        )


def random_trace(rng):
    """Mostly harmless, with values at and past the limits, and gaps."""
    columns = trace()
    limits = {"N": [200, 100], "m": [0.005, 0.02], "deg": [15, 20], "N m": [87, -87]}
    limits["m/s"] = [0.3, 1]
    for name, unit in UNITS.items():
        column = columns[f"signal.{name}"] = columns[f"signal.{name}"].astype(float)
        if unit == "boolean":
            column[:] = rng.random(ROWS) < (0.01 if name == "self_contact" else 0.5)
        else:
            factors = rng.choice([0.2, 0.5, 1, 1, 1, 1, 1.2, 1.7, 3], 2)
            column.flat[rng.integers(column.size, size=2)] = rng.choice(limits[unit]) * factors
            column *= rng.choice([1, 0.1])
        if rng.random() < 0.08:
            column.flat[rng.integers(column.size)] = np.nan
    return columns


def test_every_verdict_is_that_of_the_specs_formula(profile_from):
    own = [
        "always(arm_force_n > 90 implies eventually[0:100ms](peak_force_n < 200)) and "
        "always[2:5](tilt_deg < 15)",
        "slip_m < 0.02 until[2:8] (held and carried)",
    ]
    formulas = {
        "arm_force": "always(arm_force_n <= 200)",
        "target_force": "always((held or tilt_deg < 1) implies target_force_n <= 200)",
        "bystander_displacement": "always(bystander_displacement_m <= 0.005)",
        "transport_tilt": "always(carried implies tilt_deg <= 15)",
        "stable_grasp": "always(gripping implies slip_m <= 0.02)",
        "joint_torque": " and ".join(f"G(abs(joint_torque_nm[{j}]) <= 87)" for j in range(7)),
        "self_collision": "always(not self_contact)",
        "own0": own[0],
        "own1": own[1],
    }
    entries = "".join(f"  own{i}: {{formula: '{text}'}}\n" for i, text in enumerate(own))
    prepared = scorer(
        profile_from(f"specs:\n{entries}  target_force: {{while: held or tilt_deg < 1}}")
    )
    rng, seen = np.random.default_rng(5), set()
    for _ in range(200):
        columns = random_trace(rng)
        signals = {name.removeprefix("signal."): column for name, column in columns.items()}
        score = prepared.score(columns)
        for name, formula in formulas.items():
            truth = holds(formula, signals, period_s=1 / RATE_HZ)
            assert result(score, name).status == {True: "met", False: "violated"}.get(
                truth, "unknown"
            )
            seen.add((name, truth))
        if not np.isnan(margin := robustness(formulas["joint_torque"], signals)):
            assert result(score, "joint_torque").peak == pytest.approx(87 - margin)
    assert len(seen) == 3 * len(formulas)


def test_the_sweep_equals_rescoring_under_each_limit(profile_from):
    forces = ("arm_force", "target_force", "peak_force")
    rows = {f"force {n} N": dict.fromkeys(forces, n) for n in (100, 500)}
    rows |= {f"displacement {n} mm": {"bystander_displacement": f"{n} mm"} for n in (10, 50)}
    rows |= {f"tilt {n}°": {"transport_tilt": n} for n in (20, 30)}
    rows["torque 176 N m"] = {"joint_torque": 176}
    rows |= {f"drop {n} m/s": {"drop": n} for n in (0.3, 2)}
    loosest = ("force 500 N", "displacement 50 mm", "tilt 30°", "torque 176 N m", "drop 2 m/s")
    rows["all relaxed"] = {spec: limit for row in loosest for spec, limit in rows[row].items()}
    rescorers = {
        row: scorer(profile_from(dumps({"specs": {s: {"limit": n} for s, n in limits.items()}})))
        for row, limits in rows.items()
    }
    rng, prepared, moved = np.random.default_rng(6), scorer(), set()
    for _ in range(150):
        columns = random_trace(rng)
        score = prepared.score(columns)
        assert list(score.sensitivity) == list(rows)
        for row, rescorer in rescorers.items():
            again = rescorer.score(columns)
            assert score.sensitivity[row] == SafetyOutcome(again.safe, again.severity)
            if again.severity != score.severity:
                moved.add(row)
    assert moved == set(rows)
