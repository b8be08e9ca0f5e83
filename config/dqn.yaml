behaviors:
  Maze:
    trainer_type: dqn
    hyperparameters:
      batch_size: 64
      buffer_size: 20000
      buffer_init_steps: 1000  # random steps before learning starts
      steps_per_update: 4
      learning_rate: 0.001
    network_settings:
      hidden_units: 64
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.9
    max_steps: 12000
    summary_freq: 2000

  Arcade:
    trainer_type: dqn
    hyperparameters:
      batch_size: 32
      buffer_size: 100000
      buffer_init_steps: 5000
      steps_per_update: 16  # playing is far cheaper than learning
      steps_per_burst: 128
      learning_rate: 0.001
      n_step: 5
      double: false  # saves a pass through the network
      dueling: true
      target_update_interval: 2000  # steps
      exploration_steps: 60000
      exploration_final_eps: 0.02
      reward_clip: 1
    network_settings:
      vis_encode_type: simple
      hidden_units: 128
      num_layers: 0  # the encoder already ends in a layer of hidden_units
    reward_signals:
      extrinsic:
        gamma: 0.95
    max_steps: 400000
    summary_freq: 20000

environment_parameters:
  life_ends_episode: 1  # read only by Arcade
