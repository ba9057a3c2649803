description: Laughing Heads on the Unfun.me pairs, with its attention analysis and our model.
extends: satire

unfun:
  members:
    bow: &baseline
      kind: bow
      encoder: google-bert/bert-base-uncased
      epochs: 3
      batch_size: 128
      lr: 3.0e-3
    lstm:
      <<: *baseline
      kind: lstm
      lr: 2.0e-3
      dropout: 0.1
    transformer:
      <<: *baseline
      kind: transformer
      layers: 2
      lr: 5.0e-4
      dropout: 0.1

    bert: &pretrained
      encoder: google-bert/bert-base-uncased
      setups: [frozen, single, paired]
      attention: full
      seeds: 3
      epochs: 2
      lr: 5.0e-5
      layer_decay: 0.85
    distilbert:
      <<: *pretrained
      encoder: distilbert/distilbert-base-uncased
      attention: head
      seeds: 2
    roberta:
      <<: *pretrained
      encoder: FacebookAI/roberta-base
      attention: head
      seeds: 2
