title: What a partial backward pass costs
recipe: quick
task: edits
split: oof
settings:
  edits.cv_folds: 1
  edits.full_runs: 0
  edits.keep_weights: false
baseline: exact
rows:
  exact: {set: {}}
  a quarter of the tokens: {set: {backward_share: 0.25}}
