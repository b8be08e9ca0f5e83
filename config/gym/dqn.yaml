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
      error_clip: null  # values reach 100, so clipping would mute the rare falls
      learning_rate: 0.002
      steps_per_update: 16
      steps_per_burst: 128
      exploration_final_eps: 0.1
    network_settings:
      normalize: true
      hidden_units: 64
    max_steps: 60000
  Acrobot-v1:
    hyperparameters:
      n_step: 5
      tau: 0.05
    network_settings:
      normalize: true
