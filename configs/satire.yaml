description: Our model of satirical headlines, a probe of a language model beside a fine-tuned encoder.

unfun:
  language_model: openai-community/gpt2
  recall_model: HuggingFaceTB/SmolLM3-3B
  members:
    ours-probe:
      kind: probe
      encoder: HuggingFaceTB/SmolLM3-3B
      prompt: "Headline: {text}\nSource:"
      title_case: true
      layers: [16, 19, 22]
      pair_share: 0.5
    ours:
      encoder: FacebookAI/roberta-base
      setups: [ours]
      pooling: mean
      lr: 5.0e-5
      layer_decay: 0.85
