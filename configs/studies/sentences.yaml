title: "XSYSIGMA's §4: one sentence against a sentence pair"
recipe: paper-short
task: pairs
split: dev
note: The paper gives no figures. One sentence has both sides, with a full stop for the separator.
settings:
  pairs.members: {xlnet: null, roberta: null}
  head: pair
  pairs.cv_folds: 1
  pairs.augmentation: null
  pairs.pseudo_rounds: 0
  pairs.full_runs: 0
  pairs.keep_weights: false
  # One model, before the steps that come after training.
  pairs.fusion.enabled: false
  pairs.consistency: false
baseline: BERT, one sentence
rows:
  BERT, one sentence: {set: {pairs.members.bert.one_sentence: true}}
  BERT, sentence pair: {}
claims:
  A sentence pair beats one sentence: [["BERT, sentence pair", "BERT, one sentence"]]
