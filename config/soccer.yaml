# Two against two, learned by self-play. With `trainer_type: poca` this is the stock trainer.
behaviors:
  Soccer:
    trainer_type: fast_poca
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 0.001
      learning_rate_schedule: linear
      beta: 0.005
      epsilon: 0.2
      lambd: 0.95
      num_epoch: 3
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.97
        strength: 1.0
    max_steps: 300000
    time_horizon: 128
    summary_freq: 10000
    self_play:
      save_steps: 20000
      team_change: 100000
      swap_steps: 2000
      window: 10
      play_against_latest_model_ratio: 0.5
