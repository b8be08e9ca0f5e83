behaviors:
  Maze:
    trainer_type: cross_entropy  # or, in this folder and with nothing installed, cross_entropy:CrossEntropy
    hyperparameters:
      elite_share: 0.3
      batch_size: 128
      buffer_size: 512
      learning_rate: 0.01
    network_settings:
      hidden_units: 32
      num_layers: 1
    max_steps: 8000
    summary_freq: 2000
