title: Language models as satire classifiers
recipe: satire
task: unfun
split: dev
note: The settings of `satire` were chosen on these pairs. All rows are on SmolLM3-3B.
settings:
  unfun.members: {ours: null, ours-probe: null}
  unfun.stack: null
  unfun.keep_weights: false
baseline: probe
rows:
  probe:
    set:
      unfun.members.probe:
        kind: probe
        encoder: HuggingFaceTB/SmolLM3-3B
        prompt: &source "Headline: {text}\nSource:"
        title_case: true
        layers: [16, 19, 22]
        pair_share: 0.5
  LoRA:
    set:
      unfun.members.lora: &lora
        encoder: HuggingFaceTB/SmolLM3-3B
        setups: [ours]
        prompt: *source
        title_case: true
        pooling: last
        depth: 24
        lora_rank: 16
        batch_size: 64
        lr: 2.0e-4
        level_head: true
        head_scale: 0.1
  LoRA, twice the rate:
    set: {unfun.members.lora: {<<: *lora, lr: 4.0e-4}}
  LoRA, upper half only:
    set: {unfun.members.lora: {<<: *lora, frozen_layers: 12}}
  LoRA, the bare headline:
    set: {unfun.members.lora: {<<: *lora, prompt: "{text}", pooling: span}}
