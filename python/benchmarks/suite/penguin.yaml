# The PPO settings of Unity's course on the Penguins.
behaviors:
  Penguin:
    trainer_type: fast_ppo
    max_steps: 1000000
    time_horizon: 128
    summary_freq: 5000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 2048
      batch_size: 128
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.01
    network_settings: {num_layers: 2, hidden_units: 256, normalize: false}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
