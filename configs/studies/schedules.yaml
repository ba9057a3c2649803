title: Schedules for the published EI head
recipe: paper-short
task: pairs
split: oof
settings:
  head: ei
  pairs.members.xlnet: null
  pairs.cv_folds: 1
  pairs.augmentation: null
  pairs.pseudo_rounds: 0
  pairs.full_runs: 0
  pairs.keep_weights: false
  # One model, before the steps that come after training.
  pairs.fusion.enabled: false
  pairs.consistency: false
baseline: BERT, 2 epochs
rows:
  BERT, 2 epochs: {set: {pairs.members.roberta: null}}
  BERT, 3 epochs: {set: {pairs.members.roberta: null, epochs: 3}}
  BERT, 5 epochs at the paper's rate:
    set: {pairs.members.roberta: null, epochs: 5, lr: 2.0e-5, layer_decay: 1}
  RoBERTa, 2 epochs: {set: {pairs.members.bert: null}}
  RoBERTa, 4 epochs: {set: {pairs.members.bert: null, epochs: 4}}
  RoBERTa, 4 epochs at one rate:
    set: {pairs.members.bert: null, epochs: 4, lr: 2.0e-5, layer_decay: 1}
