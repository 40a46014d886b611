"""A policy that raises at some first queries, in three kinds of loop that catch it and go on."""

import gc
import sys

import lifting
from lifting import STILL, UP, act, make


def reset(env, seed, settling):
    lifting.reset(env, seed)
    if settling:
        act(env, STILL, settling)


def evaluate(in_the_loop, in_the_reset):
    env = make()
    reset(env, 7, in_the_reset)
    for seed, raises in ((1, True), (1, False), (2, True)):
        reset(env, seed, in_the_reset)
        try:
            if in_the_loop:
                act(env, STILL, in_the_loop)
            if raises:
                raise ConnectionError("the server is away")
            act(env, UP, 2)
            assert sys.gettrace() is None
        except ConnectionError:
            continue


for settling in ((3, 0), (0, 3), (0, 0)):
    evaluate(*settling)
    gc.collect()
