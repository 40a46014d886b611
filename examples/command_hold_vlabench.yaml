# Does success survive holding each command for two steps? Both arms meet the same episodes and
# seeds, under the same limit in simulated time.
# docs/guides/simulators.md says how to install the simulator.
name: command_hold_vlabench
seed: 7
host: {type: vlabench, python: ~/miniconda3/envs/vlabench/bin/python}
policies:
  pi0: {preset: pi0_vlabench, url: "ws://127.0.0.1:8000"}
  smolvla: {preset: smolvla_vlabench, url: "http://127.0.0.1:8001"}
tasks: [track_1_in_distribution]
scenes: 10   # The first 10 of each task's 50 episodes.
seeds: [11, 29, 47]
# A hold of 2 also doubles the time between queries. To keep that fixed, add the arm
# {steps: 2, same_query_time: true}, and give pi0 an even number of `rows`.
command_hold: [1, 2]
retention: true
video: false
