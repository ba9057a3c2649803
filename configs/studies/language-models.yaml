title: Language models as edit scorers
recipe: quick
task: edits
split: oof
note: LoRA and the probes are on SmolLM3-3B.
settings:
  edits.members.roberta: null
  edits.cv_folds: 1
  edits.full_runs: 0
  edits.keep_weights: false
baseline: gpt2-medium, arrow form
rows:
  gpt2-medium, arrow form:
    set:
      edits.members.gpt2: &gpt2
        {encoder: openai-community/gpt2-medium, form: arrow, lr: 6.0e-5, level_head: true}
  gpt2-medium, a small head:
    set: {edits.members.gpt2: {<<: *gpt2, head_scale: 0.1}}
  gpt2-medium, a small head, no end token:
    set: {edits.members.gpt2: {<<: *gpt2, head_scale: 0.1, prompt: "{edited} {word} -> {edit}"}}
  gpt2-medium, a small head, the original headline:
    set: {edits.members.gpt2: {<<: *gpt2, head_scale: 0.1, prompt: "{original} {word} -> {edit}"}}
  LoRA:
    set:
      edits.members.lora: &lora
        encoder: HuggingFaceTB/SmolLM3-3B
        prompt: "{edited}\n{word} -> {edit}"
        depth: 24
        lora_rank: 16
        batch_size: 64
        lr: 2.0e-4
        level_head: true
        head_scale: 0.1
  LoRA, twice the rate:
    set: {edits.members.lora: {<<: *lora, lr: 4.0e-4}}
  LoRA, upper half only:
    set: {edits.members.lora: {<<: *lora, frozen_layers: 12}}
  LoRA, the original headline:
    set: {edits.members.lora: {<<: *lora, prompt: "{original}\n{word} -> {edit}"}}
  LoRA, a question:
    set:
      edits.members.lora:
        <<: *lora
        prompt: &question "Edited headline: {edited}\nIt replaces \"{word}\". Is the edit funny?"
        pooling: last
  probe:
    set:
      edits.members.probe:
        {kind: probe, encoder: HuggingFaceTB/SmolLM3-3B, prompt: *question, layers: [16, 20, 24]}
