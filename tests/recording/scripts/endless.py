"""Finishes one episode, and stalls in the next."""

import time

from lifting import UP, act, make, reset

env = make()
for seed, steps in ((2, 5), (3, 2)):
    reset(env, seed)
    act(env, UP, steps)
try:
    print("stalled", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    print("tidying up", flush=True)
env.close()
