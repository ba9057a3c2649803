title: What each part of the best recipe is worth
recipe: best
task: edits
split: oof
settings:
  final_on_dev: false
  edits.cv_folds: 3
  edits.full_runs: 0
  edits.student: null
  edits.keep_weights: false
baseline: best
rows:
  best: {set: {}}
  plain mean: {set: {edits.stack: null}}
  non-negative blend: {set: {edits.stack.combiners: [linear]}}
  Ridge: {set: {edits.stack.combiners: [ridge]}}
  LightGBM: {set: {edits.stack.combiners: [lightgbm]}}
  without RoBERTa: {set: {edits.members.roberta: null}}
  without ModernBERT: {set: {edits.members.modernbert: null}}
  without GPT-2: {set: {edits.members.gpt2: null}}
  without FunLines: {set: {funlines: false}}
  FunLines not centred: {set: {edits.centre_funlines: false}}
  grade distribution as the target: {set: {edits.members.*.head: grades}}
  weights by number of judges: {set: {edits.members.*.judge_weights: true}}
  a level head: {set: {edits.members.*.level_head: true}}
  a small head: {set: {edits.members.*.head_scale: 0.1}}
  a second input form:
    set:
      edits.members.roberta-original:
        {encoder: FacebookAI/roberta-large, form: original, epochs: 2, lr: 1.0e-5}
