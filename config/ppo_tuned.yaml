# 3DBall in the least wall time: mlagents-dojo train config/ppo_tuned.yaml --sim ball --agents 256
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      num_epoch: 3
      learning_rate: 0.02
      beta: 0
      beta_schedule: constant
      lambd: 1.0
      max_grad_norm: 0.5
      activation: tanh
    network_settings:
      normalize: true
      hidden_units: 32
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.98
    max_steps: 100000
    summary_freq: 20000
