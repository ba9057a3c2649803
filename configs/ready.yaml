description: The model that comes with funnier, distilled from best and satire into two adapters.
extends: [best, satire]

unfun:
  language_model: null
  recall_model: null
  members:
    ours-probe: null
  student:
    encoder: FacebookAI/roberta-base
    new_edits: 20000
    news: true
    pooling: mean
    lora_rank: 8
    epochs: 3
    batch_size: 128
    lr: 5.0e-4
