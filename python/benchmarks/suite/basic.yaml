# The PPO settings that Unity publishes for Basic.
behaviors:
  Basic:
    trainer_type: fast_ppo
    max_steps: 500000
    time_horizon: 3
    summary_freq: 2000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 256
      batch_size: 32
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.005
    network_settings: {num_layers: 1, hidden_units: 20, normalize: false}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.9}
