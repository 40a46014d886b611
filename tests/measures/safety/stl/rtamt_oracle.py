"""Run under rtamt's interpreter: cases on stdin, the robustness at each step on stdout."""

import json
import sys

import rtamt

answers = []
for formula, signals, period_ms in json.load(sys.stdin):
    spec = rtamt.StlDiscreteTimeOfflineSpecification()
    for name in signals:
        spec.declare_var(name, "float")
    spec.set_sampling_period(period_ms, "ms")
    spec.spec = formula
    spec.parse()
    times = [step * period_ms / 1000 for step in range(len(signals["x"]))]
    answers.append([value for _, value in spec.evaluate({"time": times, **signals})])
json.dump(answers, sys.stdout)
