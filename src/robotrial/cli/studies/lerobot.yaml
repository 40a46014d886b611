# A robotrial study of the checkpoints that lerobot-train saved. Set the three lines marked SET.
#   robotrial check study.yaml                      hold each checkpoint against the environment
#   robotrial plan study.yaml                       the schedule, and the difference it can detect
#   robotrial run study.yaml --out runs/checkpoints run it; the same command resumes it

name: checkpoints

host:
  type: lerobot_env
  python: ~/lerobot/.venv/bin/python    # SET: the interpreter that has LeRobot
  env: {type: pusht}                    # SET: what follows --env. in lerobot-eval
  # env: {type: aloha, task: AlohaTransferCube-v0}
  # env: {type: metaworld, task: push-v3}
  first_seed: 1000                      # scene i has the seed 1000 + i, as in lerobot-eval

policies:
  # SET: a pattern gives a policy for each match. robotrial starts and ends the server.
  run: {lerobot: "outputs/train/my_run/checkpoints/*/pretrained_model"}
  # other: {lerobot: outputs/train/other/checkpoints/last/pretrained_model, python: /path/to/python}

scenes: 50                              # for each task; every checkpoint meets every scene
# analysis: {goal: best}                # drop checkpoints as they fall behind
# video: false                          # much faster where drawing is slow
