folds: 3
settings:
  edits.members.roberta.lr: {low: 1.5e-5, high: 1.5e-4, log: true}
  edits.members.roberta.layer_decay: {low: 0.7, high: 1.0}
  edits.members.roberta.warmup: {low: 0.0, high: 0.3}
  edits.members.roberta.batch_size: {choices: [16, 32, 64]}
  edits.members.roberta.head: {choices: [score, grades]}
