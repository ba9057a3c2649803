title: The effect of fusion and the contradiction fix
recipe: paper-short
task: pairs
split: dev
note: >-
  Every row uses the same trained models. The threshold picks members by their folds, so it acts on
  dev only. Without the fix, a predicted tie goes to the likelier side.
baseline: plain mean
rows:
  plain mean: {set: {pairs.fusion.enabled: false, pairs.consistency: false}}
  family weights: {set: {pairs.fusion.threshold: 0, pairs.consistency: false}}
  family weights + threshold: {set: {pairs.consistency: false}}
  plain mean + contradiction fix: {set: {pairs.fusion.enabled: false}}
  family weights + threshold + contradiction fix: {}
