# Which checkpoint of a small ACT is best? `make learned` trains them, and then runs this.
name: learned
host:
  type: lerobot_env
  python: ../../.envs/lerobot/bin/python
  env: {type: pick_place, discover_packages_path: pick_place}   # add `picture: true` for video
  first_seed: 1000          # scene i has the seed 1000 + i, as in lerobot-eval
policies:
  act: {lerobot: "../../runs/learned/training/act/checkpoints/*/pretrained_model"}
scenes: 50
analysis:
  goal: best                # drop checkpoints as they fall behind
  confirm: {against: act-750, scenes: 40}   # as if that were the one in use
video: false
