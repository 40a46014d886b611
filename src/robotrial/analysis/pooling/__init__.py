"""Putting the trials of several runs together. `runs.pool_runs` is the way in.

It takes in one run after another. It asks `sameness` whether its host and models are those of the
runs before, `batches` whether it fits an anytime-valid test, and `imports` which of its results are
copies, each with the user's word from `vouching`. `rows` then makes one row of each trial.
"""
