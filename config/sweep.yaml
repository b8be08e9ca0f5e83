# mlagents-dojo sweep config/sweep.yaml --sim maze
config: dqn.yaml  # beside this file
search:
  hyperparameters.learning_rate: {low: 1e-5, high: 1e-2, log: true}
  hyperparameters.n_step: [1, 3]
  network_settings.hidden_units: [16, 64]
candidates: 12
seeds: [0, 1, 2]
evaluation:
  episodes: 20
stop_early:
  after_steps: 6000
