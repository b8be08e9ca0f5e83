behaviors:
  CartPole-v1:
    trainer_type: reinforce
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 0.002
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 64
    reward_signals:
      extrinsic: {gamma: 0.98, strength: 0.1}
    max_steps: 100000
    summary_freq: 10000
