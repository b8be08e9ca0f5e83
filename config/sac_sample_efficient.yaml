# The fewest steps of the game, for more time in learning: see docs/guides/trainers.md.
#
# mlagents-dojo train config/sac_sample_efficient.yaml --sim ball
# mlagents-dojo train config/sac_sample_efficient.yaml --sim race --agents 64
# mlagents-dojo train config/sac_sample_efficient.yaml --sim gym:Hopper-v4 --agents 4
behaviors:
  3DBall: &preset
    trainer_type: fast_sac
    hyperparameters:
      preset: sample_efficient
    max_steps: 20000
    summary_freq: 2000

  Race:
    <<: *preset
    reward_signals:
      extrinsic:
        gamma: 0.98  # as in race.yaml
    max_steps: 90000
    summary_freq: 10000

  Hopper-v4: &mujoco
    <<: *preset
    max_steps: 100000
    summary_freq: 10000

  Walker2d-v4: *mujoco

environment_parameters:
  wall_penalty: 0.06  # read only by Race
