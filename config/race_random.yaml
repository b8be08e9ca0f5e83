# A camera racer for circuits that it has never seen. Both phases draw a new circuit for each episode.
#
# mlagents-dojo pretrain results/race-random-encoder.pt --sim race-vision --set circuit=-1 --agents 512 --pictures 96000 --epochs 4
# mlagents-dojo train config/race_random.yaml --sim race-vision --agents 64
behaviors:
  RaceVision:
    trainer_type: fast_sac
    hyperparameters:
      pretrained_encoders:
        Camera: results/race-random-encoder.pt
      batch_size: 128
      buffer_size: 300000
      buffer_init_steps: 10000
      steps_per_update: 32  # a step of this game costs far less than an update
      steps_per_burst: 512
      n_step: 5
      learning_rate: 0.002
      learning_rate_schedule: linear
      tau: 0.02
      init_entcoef: 0.05
      activation: relu
    network_settings:
      normalize: true
      hidden_units: 128
      num_layers: 2
    reward_signals:
      extrinsic:
        gamma: 0.98
    max_steps: 768000
    summary_freq: 64000
    checkpoint_interval: 128000

environment_parameters:
  circuit: -1
  wall_penalty: 0.06  # at the game's 0.003, the car learns to lean on the walls
