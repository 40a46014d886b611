# Safety on LIBERO at the size of SafeVLA-Bench's protocol: four suites of 10 tasks, 20 scenes each.
# The report gives each suite and their mean.
# docs/guides/simulators.md says how to install the simulator.
name: safety_libero
seed: 7
host: {type: libero, python: ../.envs/hf-libero/bin/python}
policies:
  pi05: {preset: pi05_libero, url: "ws://127.0.0.1:8000"}
  # A still arm shows any scene that breaks a limit by itself.
  still: {builtin: idle}
tasks: [libero_spatial, libero_object, libero_goal, libero_10]
scenes: 20
video: false
