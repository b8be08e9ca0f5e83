# Only stock keys, so that `trainer_type: ppo` runs the same settings.
default_settings:
  trainer_type: fast_ppo
  hyperparameters:
    batch_size: 256
    buffer_size: 2048
    learning_rate: 0.003
    num_epoch: 6
    beta: 0.001
  network_settings:
    normalize: true
    hidden_units: 64
  max_steps: 80000
  summary_freq: 10000

behaviors:
  CartPole-v1:
    reward_signals:
      extrinsic: {gamma: 0.98, strength: 0.1}
  Acrobot-v1:
    hyperparameters: {batch_size: 128, buffer_size: 512, lambd: 0.5}
    network_settings: {normalize: false}
    reward_signals:
      extrinsic: {gamma: 0.98}
    max_steps: 50000
  Pendulum-v1:
    reward_signals:
      extrinsic: {gamma: 0.95, strength: 0.05}
    max_steps: 120000
