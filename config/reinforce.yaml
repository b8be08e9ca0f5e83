behaviors:
  Maze:
    trainer_type: reinforce
    hyperparameters:
      batch_size: 128
      buffer_size: 512  # steps of whole episodes for each pass
      learning_rate: 0.003
      beta: 0.01
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.95
    max_steps: 20000
    summary_freq: 2000
