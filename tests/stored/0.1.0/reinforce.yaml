behaviors:
  Maze:
    trainer_type: reinforce
    hyperparameters: {batch_size: 128, buffer_size: 128}
    network_settings: {hidden_units: 4, num_layers: 1}
    max_steps: 1000
    summary_freq: 500
