description: Three large families, stacked out of fold and distilled into a base-size student.

final_on_dev: true
edits:
  cv_folds: 5
  full_runs: 3
  members:
    roberta:
      encoder: FacebookAI/roberta-large
      epochs: 2
      lr: 1.0e-5
      weight: 2
    modernbert:
      encoder: answerdotai/ModernBERT-large
      epochs: 1
      lr: 5.0e-5
      layer_decay: 0.9
      level_head: true
      head_scale: 0.1
    gpt2:
      encoder: openai-community/gpt2-medium
      form: arrow
      epochs: 2
      lr: 4.0e-5
      level_head: true
  stack:
    combiners: [mean, linear, ridge, lightgbm]
  student:
    encoder: FacebookAI/roberta-base
    new_edits: 100000
    epochs: 2
    lr: 5.0e-5
    layer_decay: 0.85
