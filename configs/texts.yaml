description: One base-size model for any texts with a yes-or-no label or a rating.

texts:
  members:
    roberta:
      encoder: FacebookAI/roberta-base
      epochs: 2
      lr: 5.0e-5
      layer_decay: 0.85
      max_length: 256
