title: What the split and each filter of the Unfun data are worth
recipe: unfun
task: unfun
split: dev
note: >-
  Fine-tuned BERT in the single setup, where the paper has 0.645. Each row is scored on its own
  validation pairs, so a difference, which is on shared headlines, shows the effect on training alone.
  Our files overlap, so they repeat more pairs than one dump would.
settings:
  unfun.members:
    {bow: null, lstm: null, transformer: null, distilbert: null, roberta: null, ours: null, ours-probe: null}
  unfun.members.bert: {setups: [ours], head: single, attention: none, seeds: 1}
  unfun.stack: null
  unfun.keep_weights: false
baseline: our split and filters
rows:
  our split and filters: {}
  a random split of the pairs: {set: {unfun.without: [grouping]}}
  with unchanged pairs: {set: {unfun.without: [unchanged]}}
  with unrelated pairs: {set: {unfun.without: [unrelated]}}
  with repeated pairs: {set: {unfun.without: [repeated]}}
  lower case, but punctuation as typed: {set: {unfun.without: [style]}}
  a random split, and no filter:
    published: 0.645
    set: {unfun.without: [grouping, unchanged, unrelated, repeated, style]}
