behaviors:
  CartPole-v1:
    trainer_type: reinforce
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 0.003
      beta: 0.001
    network_settings:
      hidden_units: 32
      num_layers: 1
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 0.03}
    max_steps: 150000
    summary_freq: 10000
