# Do the words choose the goal? The design follows the dataset nur-dev/robot-execution-validation,
# which has 60 fixtures on 44 scenes. These fixtures are ours, and fewer: add your own before
# relying on the result. docs/guides/paired-requests.md says how to write them.
name: paired_requests_vlabench
seed: 7
host: {type: vlabench, python: ~/miniconda3/envs/vlabench/bin/python}
design: paired_requests
policies:
  pi0: {preset: pi0_vlabench, url: "ws://127.0.0.1:8000"}
  smolvla: {preset: smolvla_vlabench, url: "http://127.0.0.1:8001"}
tasks:
  - vlabench/fixtures.yaml
  # Episodes as the benchmark has them, as a control for competence.
  - track_1_in_distribution/select_fruit/4
  - track_1_in_distribution/select_toy/4
  - track_1_in_distribution/select_drink/4
  - track_1_in_distribution/add_condiment/4
  - track_1_in_distribution/select_poker/4
scenes: 1   # An episode is one scene.
seeds: [11, 29, 47]
horizons: [100, 200]
video: false
