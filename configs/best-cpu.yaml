description: One model of each of best's families with no folds, for a machine with no GPU.
extends: best

edits:
  cv_folds: 0
  full_runs: 1
  stack:
    on_dev: true
  student: null
