behaviors:
  Pendulum-v1:
    trainer_type: fast_sac
    hyperparameters:
      batch_size: 128
      buffer_init_steps: 1000
      learning_rate: 0.003
      learning_rate_schedule: linear
      steps_per_update: 3
      init_entcoef: 0.2
      tau: 0.02
      n_step: 2
    network_settings:
      normalize: true
      hidden_units: 64
    reward_signals:
      extrinsic: {gamma: 0.98}
    max_steps: 20000
    summary_freq: 2000
