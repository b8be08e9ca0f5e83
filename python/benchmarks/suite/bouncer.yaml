# The PPO settings that Unity publishes for Bouncer.
behaviors:
  Bouncer:
    trainer_type: fast_ppo
    max_steps: 4000000
    time_horizon: 64
    summary_freq: 10000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 10240
      batch_size: 1024
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.005
    network_settings: {num_layers: 2, hidden_units: 64, normalize: true}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
