# mlagents-dojo train config/minatar.yaml --sim gym:MinAtar/Breakout-v0 --agents 32
#
# The network, replay and exploration are those of MinAtar's own DQN (Young and Tian 2019), so training
# returns compare with its curves. The learning is cheaper: Adam, 3-step targets and fewer updates.
default_settings:
  trainer_type: dqn
  hyperparameters:
    custom_encoders:
      Observation: dojo_trainers.networks.minatar:OneConvolution
    activation: relu
    batch_size: 64
    buffer_size: 100000
    buffer_init_steps: 5000
    steps_per_update: 16
    learning_rate: 0.001
    n_step: 3
    n_step_correction: false  # the return counts random actions, so the targets should too
    double: false
    target_update_interval: 1000  # steps
    exploration_steps: 100000
    exploration_final_eps: 0.1
  network_settings:
    hidden_units: 128
    num_layers: 1
  reward_signals:
    extrinsic:
      gamma: 0.99
  max_steps: 1000000  # a step is one frame
  summary_freq: 50000
