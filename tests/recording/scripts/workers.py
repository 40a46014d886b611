"""Environments side by side and in workers, a probe that fails, and then a crash."""

import multiprocessing
import os
import signal
import sys

from lifting import UP, act, make, reset


def play(env, seed, steps, killed=False):
    env = env or make()
    reset(env, seed)
    act(env, UP, steps)
    if killed:
        os.kill(os.getpid(), signal.SIGKILL)


def in_worker(method, *arguments):
    worker = multiprocessing.get_context(method).Process(target=play, args=arguments)
    worker.start()
    worker.join()


def fail(*arguments):
    raise ZeroDivisionError


if __name__ == "__main__":
    one, other = make(), make()
    reset(one, 2)
    reset(other, 2)
    for _ in range(9):
        act(one, UP)
        act(other, UP)
    reset(one, 5)
    reset(other, 5)

    in_worker("fork", one, 6, 3)
    in_worker("fork", one, 7, 4, True)
    in_worker("spawn", None, 2, 5)

    probe = sys.modules["robotrial_hosts.probe"].Probe
    act(one, UP, 2)
    sample, probe.sample = probe.sample, fail
    act(one, UP, 4)
    probe.sample = sample

    reset(one, 8)
    try:
        act(one, UP, 7)
        raise ConnectionError("the policy's server went away")
    finally:
        one.close()
