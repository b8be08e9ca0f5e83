behaviors:
  Maze:
    trainer_type: dqn
    hyperparameters:
      batch_size: 64
      buffer_size: 20000
      buffer_init_steps: 1000  # random steps before learning starts
      steps_per_update: 4
      learning_rate: 0.001
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.9
    max_steps: 12000
    summary_freq: 2000
