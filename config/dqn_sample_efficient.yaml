# The fewest steps of the game, for more time in learning: see docs/guides/trainers.md.
#
# mlagents-dojo train config/dqn_sample_efficient.yaml --sim arcade --agents 32
# mlagents-dojo train config/dqn_sample_efficient.yaml --sim gym:MinAtar/Breakout-v0 --agents 32
behaviors:
  Arcade:
    trainer_type: dqn
    hyperparameters:
      preset: sample_efficient
    network_settings:
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.95
    max_steps: 130000
    summary_freq: 10000

  MinAtar-Breakout-v0: &minatar
    trainer_type: dqn
    hyperparameters:
      preset: sample_efficient
      custom_encoders:  # the network of minatar.yaml
        Observation: dojo_trainers.networks.minatar:OneConvolution
      activation: relu
    network_settings:
      num_layers: 1
    max_steps: 330000
    summary_freq: 30000

  MinAtar-SpaceInvaders-v0: *minatar

environment_parameters:
  life_ends_episode: 1  # read only by Arcade
