"""Small Gymnasium environments whose episodes can be worked out by hand."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

LINE = spaces.Box(-1, 1, (1,), np.float32)


class Line(gym.Env):
    """A point that each action moves. It succeeds while between 2.5 and 3.5, and falls off at -2.

    It starts up to 0.1 to the right of 0, and its reward is where it is.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}

    def __init__(self, render_mode=None, key="is_success", flat=False, seeding="own", quirk=None):
        self.render_mode, self.key, self.flat = render_mode, key, flat
        self.seeding, self.quirk, self.resets = seeding, quirk, 0
        self.action_space = spaces.Discrete(2) if quirk == "discrete" else LINE
        view = spaces.Box(0, 255, (16, 24, 3), np.uint8)
        nested = spaces.Dict({"agent_pos": LINE, "pixels": spaces.Dict({"top": view})})
        self.observation_space = LINE if flat else nested
        self.canvas, self.layouts = np.zeros(view.shape, np.uint8), np.random.random(3)

    def reset(self, seed=None, options=None):
        if self.seeding == "own":
            super().reset(seed=seed)
        self.resets += 1
        self.x = (
            0.1
            * {
                "own": self.np_random.random,
                "not_passed_on": self.np_random.random,
                "global": np.random.random,
                "built": lambda: self.layouts[seed % 3],
                "fixed": lambda: 0.0,
                "two_starts": lambda: float(seed % 2),
                "counted": lambda: 1 / self.resets,
            }[self.seeding]()
        )
        self.steps, self.over = 0, False
        return self.observed(), {}

    def step(self, action):
        assert not self.over, "stepped after its end"
        assert self.quirk != "strict" or self.action_space.contains(action), "out of range"
        if self.quirk == "raises" and action[0] > 0:
            raise KeyError("the cable")
        self.x += np.nan if self.quirk == "nan" and action[0] > 0 else float(action[0])
        self.steps, self.over = self.steps + 1, self.x < -2
        said = self.key and (self.quirk != "last_step" or self.steps == 8)
        info = {"distance": abs(self.x - 3), **({self.key: 2.5 < self.x < 3.5} if said else {})}
        return self.observed(), self.x, self.over, False, info

    def observed(self):
        position = np.array([self.x])
        return position if self.flat else {"agent_pos": position, "pixels": {"top": self.render()}}

    def render(self):
        self.canvas[:] = 10 * self.steps
        return self.canvas


ARM = """
<mujoco>
  <option timestep="0.002" integrator="implicitfast"/>
  <worldbody>
    <body name="table"><geom type="box" size="0.3 0.3 0.05" pos="0.4 0 -0.05"/></body>
    <body name="cube" pos="0 0.5 0.33"><freejoint/><geom type="box" size=".03 .03 .03"/></body>
    <body name="lift" pos="0 0 0.2">
      <joint name="lift" type="slide" axis="0 0 1" damping="50"/><geom size="0.02" mass="0.5"/>
      <body name="swing">
        <joint name="swing" axis="0 0 1" damping="5"/><geom size="0.02" mass="0.5"/>
        <body name="palm" pos="0.4 0 0"><geom size="0.05" mass="1"/></body>
      </body>
    </body>
    <body name="shelf"><geom type="box" size="0.1 0.1 0.005" pos="0 0.5 0.295"/></body>
  </worldbody>
  <actuator><motor joint="lift"/><motor joint="swing"/></actuator>
</mujoco>
"""


class Press(gym.Env):
    """A 2 kg arm above a table, lifted by its first action in newtons. It hides its model."""

    metadata = {"render_fps": 10}
    action_space = spaces.Box(-500, 500, (2,), np.float64)
    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, floating=False):
        import mujoco

        xml = ARM.replace('<motor joint="lift"/>', '<motor joint="swing"/>') if floating else ARM
        model = mujoco.MjModel.from_xml_string(xml)
        self.hidden = lambda data=mujoco.MjData(model): (mujoco, model, data)  # noqa: B008

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        mujoco, model, data = self.hidden()
        mujoco.mj_resetData(model, data)
        data.qpos[0] = self.np_random.uniform(-0.02, 0.02)
        mujoco.mj_forward(model, data)
        return data.qpos[7:8].copy(), {}

    def step(self, action):
        mujoco, model, data = self.hidden()
        data.qfrc_applied[6:] = action
        mujoco.mj_step(model, data, nstep=50)
        return data.qpos[7:8].copy(), 0.0, False, False, {"success": False}


gym.register("Line-v0", Line, max_episode_steps=8)
gym.register("Endless-v0", Line)
gym.register("Press-v0", Press, max_episode_steps=50)
