import numpy as np
import pytest

from robotrial.twin.baselines.oracle import Oracle
from robotrial_hosts.actions import DROID_JOINT_VELOCITY
from robotrial_hosts.api import Scene
from tests.twin.episodes import play, scene_of, shipped

BLOCK = scene_of(shipped("block_in_basket"), 0)


@pytest.mark.parametrize("scene", [BLOCK, Scene("bare", 0, 0)])
def test_every_observation_has_the_offered_signals_however_often_it_is_taken(twin, scene):
    twin.reset(scene, DROID_JOINT_VELOCITY)
    assert twin.observe(()).signals.keys() == twin.offer().signals.keys()
    stepped = twin.step(np.full(8, 0.3), ()).signals
    assert stepped.keys() == twin.offer().signals.keys()
    assert stepped["joint_torque_nm"].max() > 10
    np.testing.assert_equal(twin.observe(()).signals, stepped)


@pytest.mark.parametrize("command", [1.0, 0.6, 0.0])
def test_a_lost_object_keeps_slipping_but_a_released_one_does_not(twin, command):
    next(seen for seen in play(twin, Oracle(), BLOCK) if seen.world["block"][2] > 0.12)
    twin.simulation.model.geom_friction[:] = 1e-4
    seen = [twin.step(np.array([0] * 7 + [command]), ()) for _ in range(20)][-1]
    assert seen.state["gripper_position"] == pytest.approx(command, abs=1e-3)
    assert not seen.signals["held"]
    assert (seen.signals["slip_m"] > 0.08) == seen.signals["gripping"] == (command > 0)
