# The game's reward alone, which this never finds. With `trainer_type: ppo` all four are stock configs.
behaviors:
  KeyDoor:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.001
      learning_rate_schedule: constant
      beta: 0.01
    network_settings:
      hidden_units: 64
    max_steps: 150000
    time_horizon: 64
    summary_freq: 4096
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
