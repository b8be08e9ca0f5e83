# The method of dqn_nature.yaml, scaled down to learn Arcade in minutes.
#
#   mlagents-dojo train config/dqn_nature_quick.yaml --run-id=nature --sim arcade --agents 16
#
# It has every part of the paper's method and no later addition. The comments give the paper's numbers.
behaviors:
  Arcade:
    trainer_type: dqn
    hyperparameters:
      batch_size: 32
      buffer_size: 100000            # 1,000,000
      buffer_init_steps: 5000        # 50,000
      steps_per_update: 8            # 4
      steps_per_burst: 64
      target_update_interval: 1000   # 10,000

      optimizer: rmsprop
      learning_rate: 0.0005          # 0.00025
      learning_rate_schedule: constant
      rmsprop_decay: 0.95
      rmsprop_epsilon: 0.00001       # 0.01

      exploration_initial_eps: 1.0
      exploration_final_eps: 0.1
      exploration_steps: 40000       # 1,000,000

      reward_clip: 1
      error_clip: 1
      activation: relu

      # Later additions, which are otherwise on.
      double: false
      n_step: 1
      max_grad_norm: null
    network_settings:
      vis_encode_type: simple        # nature_cnn, which takes twice as long
      hidden_units: 128              # 512
      num_layers: 0                  # the encoder already ends in a layer of hidden_units
    reward_signals:
      extrinsic:
        gamma: 0.9                   # 0.99
    max_steps: 150000                # 50,000,000
    summary_freq: 10000

environment_parameters:
  life_ends_episode: 1
