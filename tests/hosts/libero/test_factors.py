"""Factors and LIBERO-PRO's variants, on the real simulator."""

from contextlib import closing

import numpy as np

from robotrial_hosts.actions import LIBERO_EE_DELTA
from robotrial_hosts.api import Scene
from tests.hosts.libero.episodes import open_libero, wandering
from tests.outside import python_of

VISUAL = {"light": 0.25, "camera_shift_m": 0.1, "camera_turn_deg": 10, "table": "blue"}


def test_visual_factors_leave_the_physics_alone_and_nothing_reaches_the_next_trial():
    with closing(open_libero(python_of("libero"))) as host:

        def episode(**levels):
            start = host.reset(Scene("libero_goal/8", 0, 7, levels=levels), LIBERO_EE_DELTA)
            first = host.observe(["scene"])
            last = [host.step(action, []) for action in wandering(3)][-1]
            parts = (start.arrays, last.state, last.world)
            return first, [each.tobytes() for part in parts for each in part.values()]

        usual, physics = episode()
        picture = usual.images["scene"].astype(int)
        for name, level in VISUAL.items():
            seen, moved = episode(**{name: level})
            assert moved == physics and np.abs(seen.images["scene"] - picture).mean() > 5, name
        large, moved = episode(image_size=512)
        shrunk = large.images["scene"].reshape(256, 2, 256, 2, 3).mean(axis=(1, 3))
        assert moved == physics and np.abs(shrunk - picture).mean() < 3
        off = episode(arm_start_deg=5)[0].state
        assert 0.01 < np.linalg.norm(off["ee_position"] - usual.state["ee_position"]) < 0.2
        assert np.linalg.norm(off["ee_axis_angle"] - usual.state["ee_axis_angle"]) > 0.03
        again, moved = episode(**{name: each.plain for name, each in host.offer().factors.items()})
        assert moved == physics and np.array_equal(again.images["scene"], picture)

        host.reset(Scene("libero_goal_task/8", 0, 7), LIBERO_EE_DELTA)
        assert host.observe([]).judgement.goals == {"wine_bottle_1 on plate_1": False}
