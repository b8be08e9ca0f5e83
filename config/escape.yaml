# A group of three, of which one must give itself up. With `trainer_type: poca` this is the stock trainer.
behaviors:
  Escape:
    trainer_type: fast_poca
    hyperparameters:
      batch_size: 256
      buffer_size: 1024
      learning_rate: 0.002
      learning_rate_schedule: constant
      beta: 0.01
      epsilon: 0.2
      lambd: 0.95
      num_epoch: 3
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.95
        strength: 1.0
    max_steps: 40000
    time_horizon: 64
    summary_freq: 2000
