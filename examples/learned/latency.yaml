# How much delay can the last checkpoint bear? Run `make learned` first, which trains it.
name: latency
host:
  type: lerobot_env
  python: ../../.envs/lerobot/bin/python
  env: {type: pick_place, discover_packages_path: pick_place}
  first_seed: 1000
policies:
  act: {lerobot: ../../runs/learned/training/act/checkpoints/001500/pretrained_model}
scenes: 20
factors:
  latency_ms: [0, 25, 50, 200]   # in simulated time, during which the arm holds
video: false
