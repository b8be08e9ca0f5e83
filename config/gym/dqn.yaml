# mlagents-dojo train config/gym/dqn.yaml --sim gym:CartPole-v1
default_settings:
  trainer_type: dqn
  hyperparameters:
    batch_size: 128
    steps_per_update: 8
  max_steps: 100000
  summary_freq: 10000

behaviors:
  CartPole-v1:
    hyperparameters:
      n_step: 5
      tau: 0.05
    network_settings:
      normalize: true
  Acrobot-v1:
    hyperparameters:
      n_step: 5
      tau: 0.05
    network_settings:
      normalize: true
