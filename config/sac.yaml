# Unity's own settings for 3DBall. With `trainer_type: sac` this is the stock trainer.
behaviors:
  3DBall:
    trainer_type: fast_sac
    hyperparameters:
      batch_size: 64
      buffer_size: 200000
      buffer_init_steps: 0
      learning_rate: 0.0003
      learning_rate_schedule: constant
      tau: 0.005
      steps_per_update: 10
      init_entcoef: 0.5
    network_settings:
      normalize: true
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
    max_steps: 200000
    summary_freq: 12000
