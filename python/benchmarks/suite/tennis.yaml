# The PPO settings that Unity published for Tennis in release 0.10. Its 200,000 steps counted ticks of 18 agents.
behaviors:
  Tennis:
    trainer_type: fast_ppo
    max_steps: 3600000
    time_horizon: 64
    summary_freq: 18000
    hyperparameters:
      learning_rate: 3.0e-4
      learning_rate_schedule: linear
      buffer_size: 10240
      batch_size: 1024
      num_epoch: 3
      epsilon: 0.2
      lambd: 0.95
      beta: 0.005
    network_settings: {num_layers: 2, hidden_units: 128, normalize: true}
    reward_signals:
      extrinsic: {strength: 1.0, gamma: 0.99}
