config: base.yaml
search:
  hyperparameters.learning_rate: [0.001, 0.01]
seeds: [0]
evaluation: {episodes: 8}
