title: What each part of the satire recipe is worth
recipe: satire
task: unfun
split: dev
costs: true
note: The recipe was chosen on these validation pairs.
baseline: satire
rows:
  satire: {}
  the probe alone: {set: {unfun.members.ours: null}}
  LoRA alone: {set: {unfun.members.ours-probe: null}}
