title: Random folds against folds grouped by headline
recipe: paper-short
task: pairs
split: oof
note: >-
  Random folds put the same edits in training and validation. The official dev set shares no
  headline with training, so it shows what each row is really worth.
settings:
  pairs.cv_folds: 1
  pairs.members.bert: null
  pairs.members.xlnet: null
  pairs.augmentation: null
  pairs.pseudo_rounds: 0
  pairs.full_runs: 0
  pairs.keep_weights: false
  # One model, before the steps that come after training.
  pairs.fusion.enabled: false
  pairs.consistency: false
baseline: grouped folds
rows:
  grouped folds: {set: {grouped: true}}
  random folds: {set: {grouped: false}}
