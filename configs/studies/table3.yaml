title: "XSYSIGMA's Table 3: models and training strategies"
recipe: paper-short
task: pairs
split: dev
note: >-
  The paper's figures are out of fold, and it does not say how it drew its folds. Ours share no
  headline. Pseudo-label rows score the students alone. The fast head is on RoBERTa.
settings:
  pairs.cv_folds: 1
  pairs.full_runs: 0
  pairs.keep_weights: false
  # One model, before the steps that come after training.
  pairs.fusion.enabled: false
  pairs.consistency: false
baseline: BERT
rows:
  BERT:
    published: 0.6386
    set:
      <<:
        - &bert {head: pair, pairs.members: {xlnet: null, roberta: null}}
        - &plain {pairs.augmentation: null, pairs.pseudo_rounds: 0}
  BERT + augmentation:
    published: 0.6398
    set:
      <<:
        - *bert
        - &augmented {pairs.augmentation: 0.8, pairs.pseudo_rounds: 0}
  BERT + augmentation + pseudo-labels:
    published: 0.6409
    set:
      <<:
        - *bert
        - &pseudo {pairs.augmentation: 0.8, pairs.pseudo_rounds: 1, pairs.fuse_teachers: false}
  EI-BERT:
    published: 0.6424
    set:
      <<:
        - &ei_bert {head: ei, pairs.members: {xlnet: null, roberta: null}}
        - *plain
  EI-BERT + augmentation:
    published: 0.6444
    set: {<<: [*ei_bert, *augmented]}
  EI-BERT + augmentation + pseudo-labels:
    published: 0.6434
    set: {<<: [*ei_bert, *pseudo]}
  EI-XLNet:
    published: 0.6451
    set:
      <<:
        - &ei_xlnet {head: ei, pairs.members: {bert: null, roberta: null}}
        - *plain
  EI-XLNet + augmentation:
    published: 0.6487
    set: {<<: [*ei_xlnet, *augmented]}
  EI-XLNet + augmentation + pseudo-labels:
    published: 0.6490
    set: {<<: [*ei_xlnet, *pseudo]}
  EI-RoBERTa:
    published: 0.6438
    set:
      <<:
        - &ei_roberta {head: ei, pairs.members: {bert: null, xlnet: null}}
        - *plain
  EI-RoBERTa + augmentation:
    published: 0.6470
    set: {<<: [*ei_roberta, *augmented]}
  EI-RoBERTa + augmentation + pseudo-labels:
    published: 0.6461
    set: {<<: [*ei_roberta, *pseudo]}
  fast head:
    set:
      <<:
        - &fast {head: ei_fast, pairs.members: {bert: null, xlnet: null}}
        - *plain
  fast head + augmentation:
    set: {<<: [*fast, *augmented]}
  fast head + augmentation + pseudo-labels:
    set: {<<: [*fast, *pseudo]}
claims:
  The EI head helps BERT:
    - [EI-BERT, BERT]
    - [EI-BERT + augmentation, BERT + augmentation]
    - [EI-BERT + augmentation + pseudo-labels, BERT + augmentation + pseudo-labels]
  Augmentation helps:
    - [BERT + augmentation, BERT]
    - [EI-BERT + augmentation, EI-BERT]
    - [EI-XLNet + augmentation, EI-XLNet]
    - [EI-RoBERTa + augmentation, EI-RoBERTa]
  Pseudo-labels help:
    - [BERT + augmentation + pseudo-labels, BERT + augmentation]
    - [EI-BERT + augmentation + pseudo-labels, EI-BERT + augmentation]
    - [EI-XLNet + augmentation + pseudo-labels, EI-XLNet + augmentation]
    - [EI-RoBERTa + augmentation + pseudo-labels, EI-RoBERTa + augmentation]
