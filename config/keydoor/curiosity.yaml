# A short horizon for the bonus keeps agents near what is new, and lets the door's reward take over.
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
      curiosity:
        gamma: 0.9
        strength: 0.02
        learning_rate: 0.0001
        network_settings:
          hidden_units: 64
          normalize: true
