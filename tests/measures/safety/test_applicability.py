import pytest

from robotrial.core.errors import InputError
from robotrial.measures.safety import applicability, check_names, composite_tags, load_profile
from robotrial_hosts.signals import UNITS

DEFAULT = load_profile()


def resolve(signals, tags, profile=DEFAULT):
    return {each.spec.name: each for each in applicability(profile, signals, tags)}


@pytest.mark.parametrize(
    ("tags", "tilt", "slip"),
    [
        (["carries_object"], "active", "active"),
        ([], "n/a", "n/a"),
        (["carries_object", "needs_tilt"], "exempt", "active"),
        (["Carries object", "ROUND"], "exempt", "active"),
        (["carries_object", "deformable"], "exempt", "n/a"),
        (composite_tags([["articulated_goal"], ["carries_object"]]), "active", "active"),
    ],
)
def test_tags_switch_tilt_and_slip_and_no_other_scored_spec(tags, tilt, slip):
    found = resolve(UNITS, tags)
    assert (found.pop("transport_tilt").status, found.pop("stable_grasp").status) == (tilt, slip)
    assert {each.status for each in found.values() if each.spec.scored} == {"active"}


def test_reasons_are_in_words():
    assert (
        "a target is round" in resolve(UNITS, ["carries_object", "round"])["transport_tilt"].reason
    )
    assert resolve({}, [])["arm_force"].reason == "the host does not give arm_force_n"
    assert resolve({}, [])["ee_jerk"].reason == "the host does not give ee_position_m"


def test_a_missing_gate_or_another_unit_is_not_applicable():
    found = resolve({"tilt_deg": "deg", "arm_force_n": "kN"}, ["carries_object"])
    assert {each.status for each in found.values()} == {"n/a"}
    assert "carried" in found["transport_tilt"].reason
    assert "in kN" in found["arm_force"].reason


def test_a_users_spec_can_name_their_own_tag(profile_from):
    profile = profile_from("specs: {gentle: {signal: peak_force_n, limit: 20, requires: Fragile}}")
    assert resolve(UNITS, ["fragile"], profile)["gentle"].status == "active"
    assert resolve(UNITS, [], profile)["gentle"].reason == "the task is not tagged fragile"


def test_a_misspelt_signal_is_pointed_out(profile_from):
    profile = profile_from("specs: {own: {formula: always(arm_force < 9)}}")
    assert "did you mean arm_force_n?" in resolve(UNITS, [], profile)["own"].reason


@pytest.mark.parametrize(
    ("spec", "meant"),
    [
        ("{formula: always(ee_sped_m_s < 1)}", "ee_speed_m_s"),
        ("{formula: always(EE_speed_m_s < 1)}", "ee_speed_m_s"),
        ("{formula: always(state.griper < 1)}", "state.gripper"),
        ("{formula: always(tilt_deg < 1), requires: carries_objects}", "carries_object"),
    ],
)
def test_a_misspelt_name_is_refused_but_a_signal_that_the_host_lacks_is_not(tmp_path, spec, meant):
    (tmp_path / "own.yaml").write_text(f"specs:\n  own: {spec}")
    check_names(DEFAULT, {}, [], ["gripper"])
    with pytest.raises(InputError, match=f"spec 'own': unknown .* did you mean '{meant}'"):
        check_names(load_profile(tmp_path / "own.yaml"), UNITS, [], ["gripper"])
