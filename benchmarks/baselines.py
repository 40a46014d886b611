"""How often each reference policy succeeds on the twin, on scenes that it was not tuned on.

    python benchmarks/baselines.py [SCENES] [POLICY ...]

SCENES is for each task and mode. Each mode gives the policy what that wire protocol would: its
image size, action meaning and rows executed per chunk. No server is involved. Safe means by the
default profile. Set MUJOCO_GL=disable to measure with ray casting.
"""

import statistics
import sys
import time
from pathlib import Path

from robotrial.core.policy import Policy
from robotrial.core.registry import BUILTINS
from robotrial.twin.host import Twin

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.twin.episodes import BENCHMARK, MODES, play, safety_of, scene_of, shipped

FIRST_SEED = 1_000_000
"""Tuning and tests use seeds below 1,000."""
SHARE_OF_STEPS = 0.5
"""Of each task's own limit, which can only lower a success rate."""


def instruction(task, seed):
    """Labelled wordings are meant to trip a policy, so only the plain one is used."""
    return task.wordings[0 if task.wordings[0].label else seed % len(task.wordings)].text


def measure(twin, policy, task, mode, seeds):
    """The length of each successful attempt, how many were safe, and the failures by seed."""
    lengths, safe, failures = [], 0, {}
    limit = round(SHARE_OF_STEPS * task.max_steps)
    for seed in seeds:
        scene, text = scene_of(task, seed), instruction(task, seed)
        steps = list(play(twin, policy, scene, text, MODES[mode], limit))
        safe += safety_of(twin, task, steps).safe is True
        if steps[-1].judgement.success:
            lengths.append(len(steps))
        else:
            failures[seed] = steps[-1].judgement.failure_mode
    return lengths, safe, failures


def cells(policies):
    tasks = [shipped(name) for name in BENCHMARK]
    rigid = [task for task in tasks if not {"deformable", "articulated_goal"} & {*task.tags}]
    for policy in policies:
        for task in tasks if policy in ("oracle", "idle") else rigid:
            for mode in ["openpi"] if policy == "idle" else MODES:
                yield policy, task, mode


def main(scenes, policies):
    twin = Twin()
    print(dict(twin.offer().versions))
    print("| policy | task | mode | successes | safe | median steps | CPU s each | failures |")
    print("|---|---|---|---|---|---|---|---|")
    for name, task, mode in cells(policies):
        # Fresh scenes for each mode, and the same ones for each policy.
        first = FIRST_SEED + scenes * list(MODES).index(mode)
        policy = BUILTINS.build(name, Policy, {})
        start_s = time.process_time()
        lengths, safe, failures = measure(twin, policy, task, mode, range(first, first + scenes))
        cpu_s = (time.process_time() - start_s) / scenes
        median = f"{statistics.median(lengths):g}" if lengths else ""
        shown = failures if failures and lengths else ", ".join(map(str, {*failures.values()}))
        print(
            f"| {name} | {task.name} | {mode} | {len(lengths)}/{scenes} | {safe}/{scenes} "
            f"| {median} | {cpu_s:.2f} | {shown} |",
            flush=True,
        )
    twin.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 7, sys.argv[2:] or ["pixel", "oracle", "idle"])
