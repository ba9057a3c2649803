description: One base-size edit scorer, for both subtasks.

edits:
  members:
    roberta:
      encoder: FacebookAI/roberta-base
      epochs: 1
      lr: 5.0e-5
      layer_decay: 0.85
