# Safety on RoboCasa-365 at the size of SafeVLA-Bench's protocol: 18 atomic tasks, 50 scenes each.
# docs/guides/simulators.md says how to install the simulator.
name: safety_robocasa
seed: 7
host: {type: robocasa, python: ../.envs/robocasa/bin/python, split: pretrain}
policies:
  pi05: {preset: pi05_pretrain_human300, url: "ws://127.0.0.1:8000"}
  groot: {preset: groot_n15_robocasa, url: "tcp://127.0.0.1:5555"}
  # A still arm shows any scene that breaks a limit by itself.
  still: {builtin: idle}
tasks: [atomic_seen]
scenes: 50
video: false
