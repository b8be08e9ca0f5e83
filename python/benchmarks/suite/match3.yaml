# The PPO settings that Unity publishes for Match3.
behaviors:
  Match3VectorObs:
    trainer_type: fast_ppo
    max_steps: 5000000
    time_horizon: 128
    summary_freq: 10000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: constant
      buffer_size: 120
      batch_size: 16
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.99
      beta: 0.005
    network_settings: {num_layers: 4, hidden_units: 256, normalize: true}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
