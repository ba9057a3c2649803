description: The model that comes with funnier, from one teacher of edits and none of satire.
extends: ready

edits:
  cv_folds: 0
  full_runs: 1
  members: {modernbert: null, gpt2: null, smollm: null}
  stack: null
  student:
    new_edits: 40000
    nonsense: 4000
    epochs: 2
    batch_size: 64

unfun:
  student: null
  stack: {on_dev: true}
  surprisal: false
  members:
    ours: null
    roberta:
      encoder: FacebookAI/roberta-base
      setups: [ours]
      pooling: mean
      lora_rank: 8
      epochs: 2
      lr: 5.0e-4
