"""Run in vla-eval's environment: its real server class, around a model that reports what it got.

Prints the port of each variant as JSON.
"""

import json
import time

import anyio
import numpy as np
from vla_eval import specs
from vla_eval.model_servers.predict import PredictModelServer
from vla_eval.model_servers.serve import serve_async

HAND = {"position": specs.POSITION_DELTA, "rotation": specs.ROTATION_AA}
LIBERO = {**HAND, "gripper": specs.GRIPPER_CLOSE_POS}
EVERYTHING = {"send_wrist_image": True, "send_state": True}
KITCHEN = {"base_motion": specs.BASE_MOTION, "control_mode": specs.CONTROL_MODE_01}


class Reporter(PredictModelServer):
    def __init__(self, actions, wishes, chunk_size=3):
        super().__init__(chunk_size=chunk_size)
        self.actions, self.wishes, self.ended_steps = actions, wishes, []

    def get_action_spec(self):
        return self.actions

    def get_observation_spec(self):
        return {}

    def get_observation_params(self):
        return self.wishes

    async def on_episode_start(self, config, ctx):
        if config["task"].get("suite") == "unknown":
            raise ValueError("no such suite")
        await super().on_episode_start(config, ctx)

    async def on_episode_end(self, result, ctx):
        self.ended_steps.append(result.get("steps", -1))
        await super().on_episode_end(result, ctx)

    def predict(self, obs, ctx):
        if obs["task_description"] == "crash":
            raise RuntimeError("told to crash")
        if obs["task_description"] == "dawdle":
            time.sleep(0.5)
        if "state" in obs:
            row = np.arange(12.0)
            row[0] = obs["state"]["state.base_position"][0]
            row[1] = obs["images"]["video.robot0_agentview_right"].max()
            return {"actions": row}
        images = list(obs["images"].values())
        rows = np.zeros((5, 7))
        rows[:, 0] = np.arange(5)
        rows[:, 1:5] = ctx.step, len(images), images[0].max(), obs.get("states", np.zeros(8))[3]
        rows[:, 5] = 7 in self.ended_steps
        return {"actions": rows}


VARIANTS = {
    "plain": Reporter(LIBERO, {}),
    "everything": Reporter(LIBERO, EVERYTHING),
    "unturned": Reporter(LIBERO, {**EVERYTHING, "quat_no_antipodal": True}),
    "whole": Reporter({"actions": specs.RAW}, {}, chunk_size=None),
    "euler": Reporter({**LIBERO, "rotation": specs.ROTATION_EULER}, {}),
    "inverted": Reporter({**HAND, "gripper": specs.GRIPPER_CLOSE_NEG}, {}),
    "unit": Reporter({**HAND, "gripper": specs.GRIPPER_01}, {}),
    "absolute": Reporter(LIBERO, {"absolute_action": True}),
    "kitchen": Reporter({**HAND, "gripper": specs.GRIPPER_CLOSE_01, **KITCHEN}, {}),
}


async def main():
    async with anyio.create_task_group() as group:
        ports = {
            name: await group.start(serve_async, server, "127.0.0.1", 0)
            for name, server in VARIANTS.items()
        }
        print(json.dumps(ports), flush=True)


anyio.run(main)
