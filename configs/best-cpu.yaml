description: One large member of each family with no folds, for a machine with no GPU.

edits:
  members:
    roberta:
      encoder: FacebookAI/roberta-large
      lr: 3.0e-5
      layer_decay: 0.92
      frozen_layers: 8
      weight: 2
    modernbert:
      encoder: answerdotai/ModernBERT-large
      lr: 5.0e-5
      level_head: true
      frozen_layers: 7
    gpt2:
      encoder: openai-community/gpt2-medium
      form: arrow
      lr: 6.0e-5
      level_head: true
      frozen_layers: 4
  stack:
    combiners: [mean, linear, ridge]
    on_dev: true
