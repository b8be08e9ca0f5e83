# mlagents-dojo train config/race.yaml --sim race --agents 64
#
# mlagents-dojo pretrain results/race-encoder.pt --sim race-vision --agents 64
# mlagents-dojo train config/race.yaml --sim race-vision --agents 64
behaviors:
  Race:
    trainer_type: fast_sac
    hyperparameters: &hyperparameters
      batch_size: 128
      buffer_size: 150000
      buffer_init_steps: 10000
      steps_per_update: 32  # a step of this game costs far less than an update
      steps_per_burst: 512
      n_step: 5
      learning_rate: 0.002
      learning_rate_schedule: linear
      tau: 0.02
      init_entcoef: 0.05
      activation: relu
    network_settings: &network_settings
      normalize: true
      hidden_units: 128
      num_layers: 2
    reward_signals: &reward_signals
      extrinsic:
        gamma: 0.98
    max_steps: 768000
    summary_freq: 64000
    checkpoint_interval: 128000

  RaceVision:
    trainer_type: fast_sac
    hyperparameters:
      <<: *hyperparameters
      pretrained_encoders:
        Camera: results/race-encoder.pt
    network_settings: *network_settings
    reward_signals: *reward_signals
    max_steps: 768000
    summary_freq: 64000
    checkpoint_interval: 128000

environment_parameters:
  wall_penalty: 0.06  # at the game's 0.003, the car learns to lean on the walls
