description: Every stage of both papers, with small encoders.

sample: true
folds: 3

edits:
  cv_folds: 2
  full_runs: 0
  members:
    minilm: &small
      encoder: sentence-transformers/all-MiniLM-L6-v2
      epochs: 2
      batch_size: 16
      lr: 1.0e-4
    distilbert:
      <<: *small
      encoder: distilbert/distilbert-base-uncased
      head: grades
      form: arrow
      epochs: 1
  stack:
    language_model: distilbert/distilgpt2
    clusters: {count: 8}
    pair_classifiers: true
  student: {<<: *small, new_edits: 100, epochs: 1, lr: 2.0e-4}

pairs:
  cleaning: {contractions: true, spelling: true, lemmas: true, symbols: true}
  input: 3
  cluster_encoder: sentence-transformers/all-MiniLM-L6-v2
  clusters: {count: 12}
  augmentation: 0.8
  cv_folds: 1
  pseudo_rounds: 1
  pseudo_weight: 0.2
  full_runs: 0
  fusion: {threshold: 0.5}
  members:
    published: {<<: *small, head: ei, epochs: 1}
    fast: {<<: *small, head: ei_fast, epochs: 1}

unfun:
  language_model: distilbert/distilgpt2
  members:
    bow: &baseline {<<: *small, kind: bow, epochs: 3, batch_size: 32, lr: 3.0e-3}
    lstm: {<<: *baseline, kind: lstm}
    transformer: {<<: *baseline, kind: transformer, lr: 5.0e-4}
    minilm: {<<: *small, setups: [frozen, single, paired], attention: full}
    ours: {<<: *small, setups: [ours], attention: head, pooling: mean, humicroedit: 2.0}
