"""Episodes on real LIBERO, and their safety scores."""

import subprocess

import numpy as np

from robotrial.core.registry import HOSTS
from robotrial.measures.safety import Scorer, load_profile
from robotrial.measures.safety.signals import column_of
from robotrial.running.hosts.opening import open_host
from robotrial_hosts.actions import LIBERO_EE_DELTA
from robotrial_hosts.api import Scene
from tests.outside import ROOT

STILL = np.array([0.0] * 6 + [-1.0])


def open_libero(python):
    return open_host(HOSTS["libero"], str(python), {}, ROOT)


def reset(host, task, index=0, seed=7):
    return host.reset(Scene(task, index, seed), LIBERO_EE_DELTA)


def keep_still(host, steps):
    return [host.observe([])] + [host.step(STILL, []) for _ in range(steps)]


def wandering(steps):
    """Actions that swing the gripper down among the objects, opening and closing it."""
    turns = np.random.default_rng(0).uniform(-0.7, 0.7, (steps // 10 + 1, 7))
    turns[:, 2] -= 0.5
    return np.clip(np.repeat(turns, 10, axis=0)[:steps], -1, 1)


def replay(host, actions):
    """With images at every fifth step, as for a policy that executes five actions a query."""
    both = ["scene", "wrist"]
    looks = [both if step % 5 == 4 else [] for step in range(len(actions))]
    return [host.observe(both), *map(host.step, actions, looks)]


def replay_stock(python, task, index, seed, actions, folder):
    """Each quantity at each step of a stock loop, and its wall and CPU `seconds`."""
    np.save(folder / "actions.npy", actions)
    arguments = [task, str(index), str(seed), folder / "actions.npy", folder / "stock.npz"]
    command = [python, "-m", "tests.hosts.libero.stock", *arguments]
    result = subprocess.run(command, cwd=ROOT, input="n", capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"the stock loop failed:\n{result.stderr}")
    with np.load(folder / "stock.npz") as saved:
        return dict(saved)


def differences(ours, stock):
    """The steps and names of all that the host showed and the stock loop had otherwise."""
    return [
        (step, name)
        for step, seen in enumerate(ours)
        for name, value in {**seen.images, **seen.state, **seen.world}.items()
        if (name in stock or name not in seen.world)
        and value.tobytes() != stock[name][step].tobytes()
    ]


def score(offer, task, observations):
    """Under the default profile."""
    trace = {
        column_of(name): np.array([seen.signals[name] for seen in observations])
        for name in offer.signals
    }
    trace[column_of("time_s")] = np.array([seen.time_s for seen in observations])
    return Scorer(load_profile(), offer.signals, task.tags, offer.rate_hz).score(trace)
