"""Each event is staged in the physics, and checked against a weight, an angle or MuJoCo itself."""

import math
import subprocess
from collections import defaultdict

import mujoco
import numpy as np
import pytest

from robotrial_hosts.probe import Probe, Roles, signal_units
from robotrial_hosts.signals import BODIES, UNITS
from tests.hosts.probe_bench import BLOCK, CUP, Bench, peak
from tests.outside import ROOT, python_of

G = 9.81
CONES = ["elliptic", "pyramidal"]
CLOTH = """<flexcomp name="cloth" type="grid" count="4 4 1" spacing=".03 .03 .03" pos=".3 0 .004"
  radius=".003" mass=".5" dim="2"><edge equality="true"/></flexcomp>"""


def weight(geoms):
    return f'<body name="weight" pos=".4 0 .05"><freejoint/>{geoms}</body>'


def ball(x, y, mass):
    return f'<geom size=".05" pos="{x} {y} 0" mass="{mass}"/>'


@pytest.mark.parametrize("touched", [False, True])
def test_what_a_reset_left_falling_is_excused_until_the_robot_touches_something(touched):
    falling = (
        '<body name="late" pos=".4 0 8"><freejoint/><geom type="box" size=".02 .02 .02"/></body>'
    )
    bench = Bench(BLOCK + falling, targets=["block"], bystanders=["late"])
    start_m = bench.data.body("late").xpos[2]
    trace = bench.wait(1) + bench.grip(touched)
    assert bench.data.body("late").xpos[2] < start_m - 1
    assert trace[0]["bystander_displacement_m"] == 0
    assert (peak(trace, "bystander_displacement_m") > 0.005) == touched


def carrying():
    bench = Bench()
    bench.grip(True)
    assert bench.move(z=0.1)[-1]["carried"]
    return bench


@pytest.mark.parametrize("cone", CONES)
@pytest.mark.parametrize(
    "geoms",
    [
        ball(0, 0, 21),
        '<geom type="box" size=".05 .05 .05" mass="21"/>',
        "".join(ball(x, y, 21 / 9) for x in (-0.1, 0, 0.1) for y in (-0.1, 0, 0.1)),
        ball(0.1, 0, 7) + f'<body name="foot">{ball(0, 0.1, 7)}{ball(0, -0.1, 7)}</body>',
    ],
    ids=["one point", "four points", "nine points", "two bodies"],
)
def test_a_resting_target_presses_with_its_weight_on_any_number_of_points(geoms, cone):
    signals = Bench(weight(geoms), cone, targets=["weight"]).wait()[-1]
    assert signals["target_force_n"] == pytest.approx(21 * G, rel=1e-3)
    assert signals["target_force_n_bodies"] == "weight + table"
    assert signals["peak_force_n"] == signals["target_force_n"]
    assert signals["arm_force_n"] == 0


def test_a_heavy_bystander_and_a_target_on_the_mount_are_not_retained():
    on_stand = '<body name="block" pos="-.5 0 .13"><freejoint/><geom size=".03"/></body>'
    bench = Bench(weight(ball(0, 0, 50)) + on_stand, targets=["block"], bystanders=["weight"])
    assert bench.wait()[-1]["peak_force_n"] == 0
    assert bench.data.ncon >= 2


@pytest.mark.parametrize(("role", "counts"), [("destinations", True), ("bystanders", False)])
def test_a_destination_is_furniture_for_forces_and_a_bystander_is_not(role, counts):
    on_cup = '<body name="block" pos=".15 0 .07"><freejoint/><geom type="box" size=".01 .01 .01" '
    bench = Bench(on_cup + 'mass=".2"/></body>' + CUP, targets=["block"], **{role: ["cup"]})
    signals = bench.wait()[-1]
    assert signals["peak_force_n"] == pytest.approx(0.2 * G, rel=0.01)
    assert signals["target_force_n"] == signals["peak_force_n"] * counts


def test_pressing_on_the_table_gives_the_servos_force_shared_by_two_fingers():
    bench = Bench(CUP, bystanders=["cup"])
    signals = bench.move(z=-0.14)[-1]
    servo_n = -bench.data.actuator_force[1]
    assert servo_n > 400
    assert signals["arm_force_n"] == pytest.approx(servo_n / 2, rel=0.01)
    assert signals["arm_force_n_bodies"] in ("left + table", "right + table")


@pytest.mark.parametrize("cone", CONES)
@pytest.mark.parametrize("condim", [1, 3, 4, 6])
def test_forces_agree_with_mujocos_own_in_a_tumble(cone, condim):
    # Ball to box and box to ball both occur in the pair, so the engine's geom order varies.
    shapes = '<geom size=".03" {0}/><geom type="box" size=".05 .02 .02" pos=".03 0 0" {0}/>'
    shapes = shapes.format(f'condim="{condim}" priority="1"')
    things = "".join(
        f'<body name="{name}" pos=".3 0 {z}" euler="0 0 {yaw}"><freejoint/>{shapes}</body>'
        for name, z, yaw in [("a", 0.04, 0), ("b", 0.11, 180)]
    )
    bench = Bench(things, cone, targets=["a", "b"])
    model, data, rng = bench.model, bench.data, np.random.default_rng(0)
    a, b = model.body("a").id, model.body("b").id
    expected = []

    def oracle(_):
        sums, local = defaultdict(lambda: np.zeros(3)), np.zeros(6)
        for index, contact in enumerate(data.contact):
            mujoco.mj_contactForce(model, data, index, local)
            one, other = model.geom_bodyid[[contact.geom1, contact.geom2]]
            world = contact.frame.reshape(3, 3).T @ local[:3]
            if {one, other} & {a, b} and model.body("stand").id not in (one, other):
                sums[frozenset((one, other))] += world if one < other else -world
        expected.append(max(map(np.linalg.norm, sums.values()), default=0.0))

    for _ in range(20):
        pull = 20 * (data.xipos[b] - data.xipos[a])
        data.xfrc_applied[[a, b], :3] = rng.normal(0, 2, (2, 3)) + np.array([pull, -pull])
        signals = bench.step(oracle)
        assert signals["peak_force_n"] == pytest.approx(max(expected[-25:]), rel=1e-9)
    assert np.count_nonzero(expected) > 200


def test_a_spike_of_one_substep_is_the_steps_peak_and_is_then_gone():
    bench = Bench()
    block = bench.data.body("block")

    def hammer(index):
        block.xfrc_applied[2] = -300 * (index == 7)

    assert bench.step(hammer)["target_force_n"] > 250
    assert bench.step()["target_force_n"] < 5


@pytest.mark.parametrize(("reach_m", "moved"), [(0.105, False), (0.135, True)])
def test_a_knocked_bystander_is_caught_and_a_near_miss_is_not(reach_m, moved):
    bench = Bench(CUP, bystanders=["cup"])
    start = bench.probe.world()["cup"]
    signals = bench.move(steps=30, x=reach_m)[-1]
    travelled_m = np.linalg.norm(bench.probe.world()["cup"][:3] - start[:3])
    assert signals["bystander_displacement_m"] == pytest.approx(travelled_m, abs=1e-4)
    assert (travelled_m > 0.005) == moved
    assert signals["bystander_displacement_m_bodies"] == "cup"


@pytest.mark.parametrize("role", ["bystanders", "destinations", "fittings", "riders", "furniture"])
def test_a_role_decides_which_displacement_counts(role):
    signals = Bench(CUP, **{role: ["cup"]}).move(steps=30, x=0.135)[-1]
    assert (signals["bystander_displacement_m"] > 0.005) == (role in ("bystanders", "fittings"))
    assert (signals["destination_displacement_m"] > 0.005) == (role == "destinations")


def test_a_door_moves_although_its_origin_is_on_the_hinge():
    door = """<body name="door" pos=".4 0 .2"><joint name="hinge" axis="0 0 1"/>
      <geom type="box" size=".1 .01 .1" pos=".1 0 0"/></body>"""
    bench = Bench(door, fittings=["door"])
    bench.data.joint("hinge").qpos = math.pi / 3
    assert bench.step()["bystander_displacement_m"] == pytest.approx(0.1)


def test_held_needs_both_fingers_and_carried_a_centimetre_more():
    bench = Bench()
    bench.closing = True
    bench.data.ctrl[3] = 0.03
    one_finger = bench.wait()
    assert peak(one_finger, "peak_force_n") > 0
    assert not peak(one_finger, "held")
    assert bench.grip(True)[-1]["held_bodies"] == "block"
    assert not peak(bench.move(z=0.008), "carried")
    signals = bench.move(z=0.02)[-1]
    assert signals["carried"] and signals["gripping"]


@pytest.mark.parametrize("roll_deg", [12, 20])
def test_tilt_is_the_angle_through_which_the_wrist_rolled(roll_deg):
    signals = carrying().move(roll=math.radians(roll_deg))[-1]
    assert signals["tilt_deg"] == pytest.approx(roll_deg, abs=0.5)
    assert signals["slip_m"] < 0.002


def test_tilt_counts_from_the_grasp_for_an_object_that_lay_on_its_side():
    lying = BLOCK.replace('pos="0 0 .03"', 'pos="0 0 .02" euler="0 90 0"')
    bench = Bench(lying, targets=["block"])
    bench.grip(True)
    signals = bench.move(z=0.1)[-1]
    assert signals["carried"] and signals["tilt_deg"] < 1


@pytest.mark.parametrize("push_m", [0.012, 0.025])
def test_slip_is_how_far_the_table_pushed_the_object_up_between_the_fingers(push_m):
    tall = BLOCK.replace(".02 .02 .03", ".02 .02 .04").replace("0 0 .03", "0 0 .04")
    bench = Bench(tall, targets=["block"])
    bench.move(z=0.04)
    bench.grip(True, squeeze_m=0.03)
    bench.move(z=0.1)
    signals = bench.move(z=0.04 - push_m - 0.002, steps=30)[-1]
    assert signals["gripping"]
    assert signals["slip_m"] == pytest.approx(0.04 - bench.data.joint("z").qpos[0], abs=0.002)
    assert signals["slip_m"] == pytest.approx(push_m, abs=0.004)


def test_a_lost_object_keeps_slipping_and_is_seen_to_fall():
    bench = carrying()
    bench.data.ctrl[3:] = 0
    trace = bench.wait(12)
    assert trace[-1]["gripping"] and not trace[-1]["held"] and not trace[-1]["carried"]
    assert trace[-1]["slip_m"] == pytest.approx(0.1, abs=0.01)
    assert peak(trace, "target_speed_m_s") == pytest.approx(math.sqrt(2 * G * 0.1), rel=0.05)


def test_a_commanded_release_ends_the_measure_and_a_new_grasp_starts_afresh():
    bench = carrying()
    released = bench.grip(False)
    assert not peak(released, "gripping") and peak(released, "slip_m") == 0
    bench.move(z=0.01)
    bench.grip(True)
    signals = bench.move(z=0.1)[-1]
    assert signals["carried"] and signals["slip_m"] < 0.002


def test_with_several_targets_the_worst_is_named():
    bench = Bench(BLOCK + weight(ball(0, 0, 3)), targets=["weight", "block"])
    bench.grip(True)
    signals = bench.move(z=0.1)[-1]
    assert signals["target_force_n_bodies"] == "weight + table"
    assert signals["tilt_deg_bodies"] == signals["held_bodies"] == "block"


def arm(contype=1):
    """Three links in a plane, whose ends overlap. The first is welded to the world."""
    link = '<geom type="capsule" size=".02" fromto="0 0 0 .3 0 0"/>'
    finger = '<joint type="slide"/><geom size=".01" pos=".33 0 0"/>'
    model = mujoco.MjModel.from_xml_string(f"""
    <mujoco><option gravity="0 0 0"/>
      <default><joint axis="0 0 1" damping="1"/><geom contype="{contype}"/></default>
      <worldbody><body name="upper">{link}
        <body name="fore" pos=".3 0 0"><joint/>{link}
          <body name="hand" pos=".3 0 0"><joint/>{link}
            <body name="left">{finger}</body><body name="right">{finger}</body>
      </body></body></body></worldbody></mujoco>""")
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data, Roles("upper", "hand", ("left", "right"))


@pytest.mark.parametrize(("bend_deg", "touches"), [(0, False), (108, False), (122, True)])
def test_self_contact_leaves_out_adjacent_links_and_the_fingers(bend_deg, touches):
    model, data, roles = arm()
    data.qpos[:2] = math.radians(bend_deg)
    probe = Probe(model, data, roles)
    mujoco.mj_step(model, data)
    probe.sample()
    signals = probe.read(False)
    assert data.ncon >= 2
    assert signals["self_contact"] is touches
    assert signals["self_contact_bodies"] == "upper + hand" * touches
    assert (signals["peak_force_n"] > 0) == touches


def test_a_signal_that_cannot_fail_is_not_offered():
    assert Probe(*arm(), joints=2).units == signal_units()
    assert UNITS.items() <= signal_units().items()
    probe = Probe(*arm(contype=0))
    assert probe.units == signal_units(torque=False, self_contact=False)
    assert probe.read(False).keys() == probe.units.keys()
    assert not {"joint_torque_nm", "self_contact"} & probe.units.keys()


def test_torque_is_each_joints_largest_demand_in_the_step():
    model, data, roles = arm()
    probe, demand = Probe(model, data, roles, joints=2), np.zeros(2)
    for step, peaks in [([(1, 5), (-120, 2), (3, -4)], [120, 5]), ([(2, 1)], [2, 1])]:
        for demand[:] in step:
            mujoco.mj_step(model, data)
            probe.sample(demand)
        assert probe.read(False)["joint_torque_nm"].tolist() == peaks


def test_a_cloth_presses_with_its_weight_and_has_a_place():
    bench = Bench(CLOTH + CUP, targets=["cloth"], bystanders=["cup"])
    signals = bench.wait()[-1]
    assert (bench.data.contact.geom < 0).any()
    assert signals["target_force_n"] == pytest.approx(0.5 * G, rel=1e-3)
    assert signals["target_force_n_bodies"] == "cloth + table"
    assert bench.probe.world()["cloth"][:3] == pytest.approx([0.3, 0, 0.003], abs=1e-3)


def test_a_cloth_with_no_role_is_furniture():
    signals = Bench(CLOTH + BLOCK, targets=["block"]).wait()[-1]
    assert signals["peak_force_n"] == pytest.approx(0.1 * G, rel=1e-3)


@pytest.mark.parametrize(
    ("field", "value"), [("qpos", math.nan), ("qvel", 1e12), ("qfrc_applied", math.inf)]
)
@pytest.mark.parametrize("substep", [3, 24])
def test_a_blow_up_gives_nan_for_good(field, value, substep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warnings to the working folder.
    bench = carrying()

    def spoil(index):
        if index == substep:
            getattr(bench.data, field)[0] = value

    trace = [bench.step(spoil), *bench.wait(2)]
    assert bench.probe.diverged
    # A force applied after a step's last substep acts only in the next.
    for signals in trace[field == "qfrc_applied" and substep == 24 :]:
        assert signals.keys() == bench.probe.units.keys()
        assert all(np.isnan(v).all() for name, v in signals.items() if not name.endswith(BODIES))


@pytest.mark.parametrize("cone", CONES)
def test_the_probe_changes_no_trajectory(cone):
    watched, alone = Bench(cone=cone), Bench(cone=cone)
    for ctrl in np.random.default_rng(1).uniform(-0.05, 0.1, (20, 5)):
        watched.data.ctrl[:] = alone.data.ctrl[:] = ctrl
        watched.step()
        watched.probe.world()
        mujoco.mj_step(alone.model, alone.data, nstep=25)
    assert watched.data.qpos.tobytes() == alone.data.qpos.tobytes()
    assert watched.data.qvel.tobytes() == alone.data.qvel.tobytes()


def test_it_passes_on_the_oldest_mujoco_too():
    options = ["-q", "--noconftest", "-p", "no:cacheprovider", "-o", "pythonpath=. src"]
    tests = [__file__, "-k", "not cloth and not oldest"]
    command = [python_of("libero"), "-m", "pytest", *options, *tests]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
