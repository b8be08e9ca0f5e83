behaviors:
  Lamps:
    trainer_type: dqn
    hyperparameters: {batch_size: 16, buffer_size: 128, buffer_init_steps: 64, steps_per_update: 8}
    network_settings: {hidden_units: 4, num_layers: 1}
    max_steps: 400
    summary_freq: 200
