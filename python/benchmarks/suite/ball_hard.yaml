# The PPO settings that Unity publishes for 3DBallHard.
behaviors:
  3DBallHard:
    trainer_type: fast_ppo
    max_steps: 500000
    time_horizon: 1000
    summary_freq: 12000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 12000
      batch_size: 120
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.001
    network_settings: {num_layers: 2, hidden_units: 128, normalize: true}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
