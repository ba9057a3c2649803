description: XSYSIGMA as published, with the settings of its Table 1.

final_on_dev: true
pairs:
  cleaning:
    contractions: true
    spelling: true
    stems: true
    lemmas: true
    lowercase: true
    symbols: true
  input: 3
  clusters: {count: 50}
  augmentation: 0.8
  # The 13 training sets: 5 augmented folds, the same with pseudo-labels, and 3 on all the data.
  cv_folds: 5
  pseudo_rounds: 1
  full_runs: 3
  fusion:
    threshold: 0.64
    weights: {bert: 3, xlnet: 4, roberta: 3}
  members:
    bert:
      <<: &shared {head: ei, batch_size: 32, max_length: 80, dropout: 0.1, train_embeddings: true}
      encoder: google-bert/bert-base-uncased
      lr: 2.0e-5
      epochs: 5
      warmup: 0.05
      pool_size: 64
    xlnet:
      <<: *shared
      encoder: xlnet/xlnet-base-cased
      lr: 5.0e-6
      epochs: 30
      warmup: 0.1
      pool_size: 128
    roberta:
      <<: *shared
      encoder: FacebookAI/roberta-base
      lr: 5.0e-6
      epochs: 30
      warmup: 0.1
      pool_size: 128
