# A robotrial study. As it stands it runs two scripted policies on the simulated rig.
#   robotrial check study.yaml                 reach each server; nothing moves
#   robotrial plan study.yaml                  the schedule, and the difference it can detect
#   robotrial run study.yaml --out runs/first  run it; the same command resumes it

name: first
seed: 7                     # decides the scenes and their order

host: {type: twin}
# host: {type: droid, python: /path/to/droid/bin/python, scene_camera: "111", wrist_camera: "222"}
# host: {type: manual}      # your own script drives any robot
# host: {type: libero, python: /path/to/libero/bin/python}

policies:
  pixel: {builtin: pixel}   # scripted: finds objects by their colour
  idle: {builtin: idle}     # scripted: holds still
  # pi05: {preset: pi05_droid, url: "ws://127.0.0.1:8000", timeout_s: 30}
  # groot: {preset: groot_n17_droid, url: "tcp://127.0.0.1:5555"}
  # molmo: {preset: molmoact2_droid, url: "http://127.0.0.1:8001"}
  # mine: {command: "python drive.py --task={instruction}"}   # on the manual host
  # Programs that a language model writes, through any OpenAI-compatible endpoint:
  # cap: {program: once, model: NAME, url: "http://127.0.0.1:8080/v1"}
  # architect: {program: agent, model: NAME, url: "http://127.0.0.1:8080/v1",
  #             skills: skills/, corrections: operator}

tasks:                      # shipped tasks, a whole suite such as `tabletop`, or your own files
  - tabletop/banana_on_plate
  - tabletop/block_in_basket
  # - {name: cup, instruction: put the cup on the saucer, max_steps: 600}   # on a real robot

scenes: 5                   # for each task; every policy meets every scene
max_steps: 300              # without this, each task's own limit
# seeds: [11, 29, 47]       # repeats of each scene
# video: false

# analysis:                 # declared now, frozen with the plan
#   compare: [[pixel, idle]]  # without this, all pairs
#   stop_early: true          # stop each policy once its pairs are decided
