title: The effect of each cleaning step on a small encoder
recipe: paper-short
task: pairs
split: dev
note: >-
  The baseline writes out contractions and corrects spelling. The encoder reads lower case only, so
  that step has no row of its own.
settings:
  pairs.members.bert: null
  pairs.members.xlnet: null
  pairs.members.roberta: null
  pairs.members.minilm:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    head: ei_fast
    epochs: 2
    lr: 2.0e-4
    layer_decay: 0.85
    max_length: 80
  pairs.cv_folds: 1
  pairs.keep_weights: false
  pairs.augmentation: null
  pairs.pseudo_rounds: 0
  pairs.full_runs: 0
  # One model, before the steps that come after training.
  pairs.fusion.enabled: false
  pairs.consistency: false
baseline: fast head
rows:
  fast head: {}
  no cleaning: {set: {pairs.cleaning: {contractions: false, spelling: false}}}
  without contractions: {set: {pairs.cleaning.contractions: false}}
  without spelling: {set: {pairs.cleaning.spelling: false}}
  with stems: {set: {pairs.cleaning.stems: true}}
  with lemmas: {set: {pairs.cleaning.lemmas: true}}
  with symbols removed: {set: {pairs.cleaning.symbols: true}}
  every step, as in the paper:
    set: {pairs.cleaning: {stems: true, lemmas: true, lowercase: true, symbols: true}}
