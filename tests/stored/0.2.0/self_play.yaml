behaviors:
  Soccer:
    trainer_type: fast_poca
    hyperparameters: {batch_size: 64, buffer_size: 256}
    network_settings: {hidden_units: 4, num_layers: 1}
    self_play: {save_steps: 400, swap_steps: 200, team_change: 800, window: 3}
    time_horizon: 16
    max_steps: 1200
    summary_freq: 600
