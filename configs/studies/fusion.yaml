title: The effect of fusion and the contradiction fix
recipe: paper-short
task: pairs
split: dev
note: >-
  Every row uses the same trained models. The threshold picks members by their folds, so it acts on
  dev only. Without the fix, a predicted tie goes to the likelier side.
baseline: plain mean
rows:
  RoBERTa alone:
    set: {pairs.members: {bert: null, xlnet: null}, pairs.fusion.enabled: false, pairs.consistency: false}
  plain mean: {set: {pairs.fusion.enabled: false, pairs.consistency: false}}
  family weights: {set: {pairs.fusion.threshold: 0, pairs.consistency: false}}
  family weights + threshold: {set: {pairs.consistency: false}}
  plain mean + contradiction fix: {set: {pairs.fusion.enabled: false}}
  family weights + threshold + contradiction fix: {}
claims:
  Three families beat one: [[plain mean, RoBERTa alone]]
  The weights and the threshold help: [[family weights + threshold, plain mean]]
  The contradiction fix helps:
    - [plain mean + contradiction fix, plain mean]
    - [family weights + threshold + contradiction fix, family weights + threshold]
