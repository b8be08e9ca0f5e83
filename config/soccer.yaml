# Two against two, learned by self-play. Train it with --agents 256.
# With `trainer_type: poca` this is the stock trainer.
behaviors:
  Soccer:
    trainer_type: fast_poca
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 0.002
      learning_rate_schedule: constant
      beta: 0.005
      epsilon: 0.2
      lambd: 0.9
      num_epoch: 3
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.95
        strength: 1.0
    max_steps: 800000
    time_horizon: 128
    summary_freq: 25000
    checkpoint_interval: 50000
    keep_checkpoints: 16
    self_play:
      save_steps: 50000
      team_change: 200000
      swap_steps: 4000
      window: 10
      play_against_latest_model_ratio: 0.5
