behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters: {batch_size: 64, buffer_size: 256}
    network_settings: {hidden_units: 4, num_layers: 1}
    time_horizon: 16
    max_steps: 600
