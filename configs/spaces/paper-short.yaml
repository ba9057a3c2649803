# Few choices of rate, so that each model trains once and most trials only weigh them anew.
settings:
  pairs.members.bert.lr: {choices: [2.0e-5, 5.0e-5, 8.0e-5]}
  pairs.members.xlnet.lr: {choices: [2.0e-5, 5.0e-5, 8.0e-5]}
  pairs.members.roberta.lr: {choices: [2.0e-5, 5.0e-5, 8.0e-5]}
  pairs.fusion.weights.bert: {low: 0.5, high: 8.0, log: true}
  pairs.fusion.weights.xlnet: {low: 0.5, high: 8.0, log: true}
  pairs.fusion.weights.roberta: {low: 0.5, high: 8.0, log: true}
