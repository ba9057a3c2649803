# No weights: the stack fits them.
folds: 3
settings:
  edits.members.roberta.lr: {low: 5.0e-6, high: 4.0e-5, log: true}
  edits.members.roberta.layer_decay: {low: 0.85, high: 1.0}
  edits.members.roberta.epochs: {low: 1, high: 2}
  edits.members.roberta.head: {choices: [score, grades]}
  edits.members.modernbert.lr: {low: 1.5e-5, high: 1.0e-4, log: true}
  edits.members.modernbert.layer_decay: {low: 0.85, high: 1.0}
  edits.members.modernbert.epochs: {low: 1, high: 2}
  edits.members.modernbert.head: {choices: [score, grades]}
  edits.members.gpt2.lr: {low: 1.5e-5, high: 1.0e-4, log: true}
  edits.members.gpt2.layer_decay: {low: 0.85, high: 1.0}
  edits.members.gpt2.epochs: {low: 1, high: 2}
  edits.members.gpt2.head: {choices: [score, grades]}
  edits.members.gpt2.head_scale: {choices: [0.1, 1.0]}
