description: XSYSIGMA's stages, with the head and settings that converge in two epochs.

pairs:
  # The steps that leave words as a pretrained encoder knows them.
  cleaning: {contractions: true, spelling: true}
  input: 3
  augmentation: 0.8
  cv_folds: 2
  pseudo_rounds: 1
  pseudo_weight: 0.2
  full_runs: 1
  fusion:
    # Folds that share no headline score lower than the paper's.
    threshold: 0.60
    weights: {bert: 3, xlnet: 4, roberta: 3}
  members:
    bert:
      <<: &shared {head: ei_fast, epochs: 2, lr: 5.0e-5, layer_decay: 0.85, max_length: 80}
      encoder: google-bert/bert-base-uncased
    xlnet:
      <<: *shared
      encoder: xlnet/xlnet-base-cased
    roberta:
      <<: *shared
      encoder: FacebookAI/roberta-base
