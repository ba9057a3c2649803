title: "XSYSIGMA's Table 2: inputs and the EI head"
recipe: paper-short
task: pairs
split: dev
note: The paper trains RoBERTa for 30 epochs, and does not say which rows it scores.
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
baseline: RoBERTa, Input1
rows:
  RoBERTa, Input1: {set: {head: pair, pairs.input: 1}, published: 0.5626}
  RoBERTa, Input2: {set: {head: pair, pairs.input: 2}, published: 0.5817}
  RoBERTa, Input3: {set: {head: pair, pairs.input: 3}, published: 0.5976}
  EI-RoBERTa, Input3: {set: {head: ei, pairs.input: 3}, published: 0.6186}
  fast head, Input1: {set: {head: ei_fast, pairs.input: 1}}
  fast head, Input2: {set: {head: ei_fast, pairs.input: 2}}
  fast head, Input3: {set: {head: ei_fast, pairs.input: 3}}
claims:
  Auxiliary sentences help:
    - ["RoBERTa, Input2", "RoBERTa, Input1"]
  Clusters help:
    - ["RoBERTa, Input3", "RoBERTa, Input2"]
  The EI head helps RoBERTa:
    - ["EI-RoBERTa, Input3", "RoBERTa, Input3"]
  Auxiliary sentences help our fast head:
    - ["fast head, Input2", "fast head, Input1"]
  Clusters help our fast head:
    - ["fast head, Input3", "fast head, Input2"]
