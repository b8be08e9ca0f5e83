# The PPO settings that Unity publishes for Hallway.
behaviors:
  Hallway:
    trainer_type: fast_ppo
    max_steps: 10000000
    time_horizon: 64
    summary_freq: 10000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 1024
      batch_size: 128
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.03
    network_settings:
      num_layers: 2
      hidden_units: 128
      normalize: false
      memory: {sequence_length: 64, memory_size: 128}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
