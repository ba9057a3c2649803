description: Three large members with no folds, for a machine with no GPU.

edits:
  members:
    roberta:
      encoder: FacebookAI/roberta-large
      epochs: 2
      lr: 1.0e-5
      weight: 2
    modernbert:
      encoder: answerdotai/ModernBERT-large
      lr: 5.0e-5
      layer_decay: 0.9
      level_head: true
      head_scale: 0.1
    gpt2:
      encoder: openai-community/gpt2-medium
      form: arrow
      lr: 6.0e-5
      level_head: true
  stack:
    combiners: [mean, linear, ridge]
    on_dev: true
