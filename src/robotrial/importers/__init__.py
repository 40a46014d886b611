"""Results from elsewhere, as a run. `build.import_run` takes the steps in this order:

1. `formats` reads each source into a `Table`, and `sources` names what it leaves unnamed.
2. `layouts` finds a table's header, `roles` says which column means what, `totals` sets sums
   aside, and `rows` turns the rest into rollouts, with `results` and `cells` for their values.
3. `spellings` and `copies` see that each name and each rollout counts once.
4. `planning` makes the plan that the rollouts amount to, and `build` and `videos` store it.
"""
