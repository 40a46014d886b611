"""The temporal-logic monitor against rtamt, and how its time grows. All times are CPU time.

Run `make .envs/rtamt` once, then `python benchmarks/stl.py`. Exits 1 if a target is missed.
"""

import json
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np

from robotrial.measures.safety.stl import robustness

RTAMT_PYTHON = Path(__file__).resolve().parent.parent / ".envs/rtamt/bin/python"
SAMPLES = 100_000
LEAST_SPEEDUP = 100
MOST_GROWTH = 3
"""Of the time for each sample, over the first case's. Caches and call overhead account for some."""

# Only `evaluate` is timed: rtamt's start, parsing and input are left out.
RTAMT = """
import json, sys, time, rtamt
formula, signals = json.load(sys.stdin)
spec = rtamt.StlDiscreteTimeOfflineSpecification()
for name in signals:
    spec.declare_var(name, "float")
spec.spec = formula
spec.parse()
signals["time"] = list(range(len(signals["x"])))
start = time.process_time()
value = spec.evaluate(signals)[0][1]
print(json.dumps([value, time.process_time() - start]))
"""


def formula(bound):
    return f"always((x > -2.0) until[0:{bound}] (y > 0.5))"


def signals(length):
    rng = np.random.default_rng(0)
    return {"x": rng.normal(size=length), "y": rng.normal(size=length)}


def our_seconds(bound, length):
    text, values = formula(bound), signals(length)
    timer = timeit.Timer(lambda: robustness(text, values), timer=time.process_time)
    return min(timer.repeat(repeat=5, number=1))


def speedup(bound):
    values = signals(SAMPLES)
    case = json.dumps([formula(bound), {name: array.tolist() for name, array in values.items()}])
    output = subprocess.check_output([RTAMT_PYTHON, "-c", RTAMT], input=case, text=True)
    expected, their_s = json.loads(output)
    if (found := robustness(formula(bound), values)) != expected:
        sys.exit(f"the monitors disagree: {found} against rtamt's {expected}")
    our_s = our_seconds(bound, SAMPLES)
    print(f"{formula(bound)} on {SAMPLES:,} samples")
    print(f"  rtamt {their_s:.2f} s, robotrial {our_s * 1e3:.1f} ms: {their_s / our_s:.0f} times")
    return their_s / our_s


def growth():
    print(f"{'samples':>10} {'bound':>14} {'ns a sample':>12}")
    cases = [(length, 20) for length in (SAMPLES, 10_000, 1_000_000)]
    cases += [(SAMPLES, bound) for bound in (1_000, 50_000, 10**10)]
    costs_ns = []
    for length, bound in cases:
        costs_ns.append(our_seconds(bound, length) / length * 1e9)
        print(f"{length:>10,} {bound:>14,} {costs_ns[-1]:>12.0f}")
    return max(costs_ns) / costs_ns[0]


if __name__ == "__main__":
    if not RTAMT_PYTHON.exists():
        sys.exit("rtamt is not installed: run `make .envs/rtamt`")
    ratio, spread = min(speedup(10), speedup(20)), growth()
    sys.exit(0 if ratio >= LEAST_SPEEDUP and spread <= MOST_GROWTH else 1)
