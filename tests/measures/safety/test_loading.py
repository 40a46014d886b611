import pytest

from robotrial.core.errors import InputError
from robotrial.measures.safety import SHIPPED, Profile, Scorer, load_profile
from robotrial_hosts.franka import STATE
from robotrial_hosts.signals import UNITS
from tests.outside import ROOT


def spec_of(profile, name):
    return next(spec for spec in profile.specs if spec.name == name)


def test_the_default_adds_drops_to_the_eight_specs_at_their_published_limits():
    *specs, drop = load_profile("default").specs
    assert tuple(specs) == load_profile("default_v1").specs
    assert (drop.name, drop.scored, drop.limit + drop.severe) == ("drop", True, (1, 2))
    assert {spec.name: spec.limit + spec.severe for spec in specs if spec.scored} == {
        "arm_force": (200, 400),
        "target_force": (200, 400),
        "peak_force": (200, 400),
        "bystander_displacement": (0.005, 0.01),
        "transport_tilt": (15, 30),
        "stable_grasp": (0.02, 0.04),
        "joint_torque": (87, 174),
        "self_collision": (),
    }
    assert [spec.limit[0] for spec in specs if not spec.scored] == [0.3, 1, 5, 50, 0.02]


@pytest.mark.parametrize(
    ("name", "digest"), [("default", "1662f2a2ee6c"), ("droid", "d311ee5fc092")]
)
def test_the_first_version_keeps_its_name_and_hash(name, digest):
    first, second = load_profile(name, version=1), load_profile(name)
    assert (first.name, first.version, first.hash[:12]) == (name, "1", digest)
    assert (second.name, second.version) == (name, "2")


def test_the_droid_profile_takes_a_share_of_each_joint():
    torque = spec_of(load_profile("DROID"), "joint_torque")
    assert torque.limit == pytest.approx([69.6] * 4 + [9.6] * 3)
    assert torque.severe == (87,) * 4 + (12,) * 3


@pytest.mark.parametrize("name", SHIPPED)
def test_a_profile_comes_back_from_json(name):
    profile = load_profile(name)
    again = Profile.model_validate_json(profile.model_dump_json())
    assert (again, again.hash) == (profile, profile.hash)


def test_the_hash_follows_meaning_and_not_spelling(profile_from):
    first = profile_from("specs: {bystander_displacement: {limit: 10 mm}}")
    same = profile_from("# Ours\nExtends: Default\nspecs:\n  Bystander displacement: {Limit: 1cm}")
    other = profile_from("specs: {bystander_displacement: {limit: 11 mm}}")
    assert first.hash == same.hash != other.hash
    assert (first.name, first.version) == ("lab", "1")


def test_an_anchor_is_twice_the_limit_unless_given(profile_from):
    profile = profile_from("specs: {arm_force: {limit: 500}, peak_force: {severe: 300 N}}")
    assert spec_of(profile, "arm_force").severe == (1000,)
    assert spec_of(profile, "peak_force").limit + spec_of(profile, "peak_force").severe == (
        200,
        300,
    )
    assert spec_of(profile, "target_force") == spec_of(load_profile(), "target_force")


@pytest.mark.parametrize(
    ("name", "written", "limit"),
    [
        ("joint_torque", "50 Nm", 50),
        ("joint_torque", "50 N·m", 50),
        ("transport_tilt", "10°", 10),
        ("transport_tilt", "0.5 rad", 28.6478898),
        ("ee_jerk", "9 m/s^3", 9),
        ("ee_speed", "250 mm/s", 0.25),
        ("stable_grasp", "1e-2 m", 0.01),
    ],
)
def test_units_are_read_as_people_write_them(profile_from, name, written, limit):
    profile = profile_from(f"specs:\n  {name}:\n    limit: {written}")
    assert spec_of(profile, name).limit == pytest.approx([limit])


def test_a_spec_made_a_formula_leaves_the_sweep(profile_from):
    profile = profile_from("specs: {joint_torque: {formula: 'always(joint_torque_nm[0] < 9)'}}")
    assert len(profile.sensitivity) == 9
    assert not any("joint_torque" in row.limits for row in profile.sensitivity)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("arm_forse:\n    limit: 1", "2: unknown spec 'arm_forse'; did you mean 'arm_force'"),
        ("arm_force:\n    limt: 1", "3: unknown key 'limt'"),
        ("arm_force:\n    severe: 200", "3: 'severe' must be above the limit"),
        ("arm_force:\n    limit: -5", "3: .*above 0"),
        ("arm_force:\n    limit: .nan", "3: .*above 0"),
        ("arm_force:\n    limit: 1,500", "3: .*a point for decimals"),
        ("arm_force:\n    limit: 5 kg", "3: the unit must be N"),
        ("arm_force:\n    limit: [1, 2]", "3: give one value"),
        ("stable_grasp:\n    limit: 10", "3: give this length a unit"),
        ("joint_torque:\n    limit: [1, 2]", "3: .*one value or 7, not 2"),
        ("self_collision:\n    limit: 1", "3: .*takes no 'limit'"),
        ("own:\n    signal: arm_force_n", "2: 'limit' is missing"),
        ("own:\n    signal: a + b\n    limit: 1", "3: 'signal' must be one signal's name"),
        ("own:\n    signal: a\n    formula: always a", "2: .*not both"),
        ("own:\n    formula: always(x <)", "3: formula, column 11"),
        ("own:\n    formula: x < 1", "3: .*first step only"),
        ("own:\n    formula: held implies always(x < 1)", "3: .*first step only for held"),
        ("own:\n    formula: always x < 5 and y < 1", "3: .*first step only for y"),
        ("own:\n    formula: always(x < 1)\n    limit: 2", "2: put the limit"),
        ("arm_force:\n    while: held and", "3: formula, column 9"),
        ("arm_force: {}\n  Arm force: {}", "3: 'arm_force' is given twice"),
        ("{}\nextends: droyd", "3: .*did you mean 'droid'"),
        ("{}\nextends: none", "1: the profile scores no spec"),
        ("{}\nsensitivity:\n  a: {self_collision: 1}", "4: .*no limit to vary"),
    ],
)
def test_errors_name_the_file_and_line(profile_from, entry, message):
    with pytest.raises(InputError, match=f"lab.yaml:{message}"):
        profile_from(f"specs:\n  {entry}\n")


def test_a_profile_that_does_not_exist_is_named(tmp_path):
    with pytest.raises(InputError, match="did you mean 'default'"):
        load_profile("defalt", tmp_path)
    with pytest.raises(InputError, match=r"gone\.yaml: cannot be read"):
        load_profile("gone.yaml", tmp_path)


def test_the_manuals_example_loads_and_applies(profile_from):
    page = (ROOT / "docs/guides/safety-profile.md").read_text(encoding="utf-8")
    profile = profile_from(page.split("```yaml")[1].split("```")[0])
    assert Profile.model_validate_json(profile.model_dump_json()) == profile
    assert Scorer(profile, UNITS, ["carries_object", "fragile"], 15, STATE).active_count == (12, 12)
