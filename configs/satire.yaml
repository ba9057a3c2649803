description: Our model of satirical headlines, a language model with LoRA adapters.

unfun:
  language_model: openai-community/gpt2
  surprisal: false
  recall_model: HuggingFaceTB/SmolLM3-3B
  members:
    ours:
      encoder: HuggingFaceTB/SmolLM3-3B
      setups: [ours]
      prompt: "Headline: {text}\nSource:"
      title_case: true
      pooling: last
      depth: 24
      lora_rank: 16
      batch_size: 64
      lr: 2.0e-4
      level_head: true
      head_scale: 0.1
