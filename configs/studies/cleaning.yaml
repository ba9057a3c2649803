title: The effect of each cleaning step
recipe: paper-short
task: pairs
split: dev
note: The baseline writes out contractions and corrects spelling.
settings:
  pairs.members.bert: null
  pairs.members.xlnet: null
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
  with lower case: {set: {pairs.cleaning.lowercase: true}}
  with symbols removed: {set: {pairs.cleaning.symbols: true}}
  every step, as in the paper:
    set: {pairs.cleaning: {stems: true, lemmas: true, lowercase: true, symbols: true}}
