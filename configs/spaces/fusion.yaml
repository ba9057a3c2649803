# Only the first trial trains: the others weigh the same models differently.
settings:
  pairs.fusion.weights.bert: {low: 0.5, high: 8.0, log: true}
  pairs.fusion.weights.xlnet: {low: 0.5, high: 8.0, log: true}
  pairs.fusion.weights.roberta: {low: 0.5, high: 8.0, log: true}
