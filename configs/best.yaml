description: Four large families, stacked out of fold and distilled into a base-size student.

edits:
  cv_folds: 5
  full_runs: 0
  members:
    roberta:
      encoder: FacebookAI/roberta-large
      epochs: 2
      lr: 1.0e-5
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
    smollm:
      encoder: HuggingFaceTB/SmolLM3-3B
      prompt: "{edited}\n{word} -> {edit}"
      depth: 24
      lora_rank: 16
      batch_size: 64
      lr: 2.0e-4
      level_head: true
      head_scale: 0.1
  stack:
    combiners: [mean, linear, ridge]
  student:
    encoder: FacebookAI/roberta-base
    form: shared
    new_edits: 100000
    nonsense: 8000
    lora_rank: 20
    epochs: 3
    batch_size: 128
    lr: 5.0e-4
