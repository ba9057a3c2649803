title: What each part of the best recipe is worth
recipe: best
task: edits
split: oof
costs: true
note: A dev score is that of the five folds' models together.
settings:
  edits.student: null
  edits.keep_weights: false
baseline: best
rows:
  best: {}
  plain mean: {set: {edits.stack: null}}
  without SmolLM3: {set: {edits.members.smollm: null}}
  without RoBERTa: {set: {edits.members.roberta: null}}
  without ModernBERT: {set: {edits.members.modernbert: null}}
  without GPT-2: {set: {edits.members.gpt2: null}}
  SmolLM3 alone: {set: {edits.members: {roberta: null, modernbert: null, gpt2: null}}}
  RoBERTa alone: {set: {edits.members: {smollm: null, modernbert: null, gpt2: null}}}
  ModernBERT alone: {set: {edits.members: {smollm: null, roberta: null, gpt2: null}}}
  GPT-2 alone: {set: {edits.members: {smollm: null, roberta: null, modernbert: null}}}
