description: Our model of satirical headlines, the mean of a language model's probe and its adapters.

unfun:
  language_model: openai-community/gpt2
  recall_model: HuggingFaceTB/SmolLM3-3B
  # Validation is too small to fit weights that beat the mean.
  stack: null
  members:
    ours-probe:
      <<: &reading
        encoder: HuggingFaceTB/SmolLM3-3B
        prompt: "Headline: {text}\nSource:"
        title_case: true
      kind: probe
      layers: [16, 19, 22]
      pair_share: 0.5
    ours:
      <<: *reading
      setups: [ours]
      pooling: last
      depth: 24
      frozen_layers: 8
      lora_rank: 16
      lr: 2.0e-4
      level_head: true
      head_scale: 0.1
