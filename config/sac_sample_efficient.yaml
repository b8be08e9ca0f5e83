# The fewest steps of the game, for any behavior: see docs/sample-efficiency.md.
# mlagents-dojo train config/sac_sample_efficient.yaml --run-id=hopper --sim gym:Hopper-v4 --agents 2
default_settings:
  trainer_type: fast_sac
  hyperparameters:
    preset: sample_efficient
  max_steps: 100000
  summary_freq: 5000
