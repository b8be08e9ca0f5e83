# Mnih et al. (2015), "Human-level control through deep reinforcement learning", Extended Data Table 1.
#
#   mlagents-dojo train config/dqn_nature.yaml --sim gym:ALE/Breakout-v5 --agents 1
#   mlagents-dojo train config/dqn_nature.yaml --sim arcade --agents 1
#
# A step is one decision of one agent, which the table calls a frame. It lasts 4 frames of the game.
# Three rows of the table belong to the game, and both games have them built in:
#   agent history length   4 screens
#   action repeat          4 frames of the game
#   no-op max              30 frames of the game
default_settings:
  trainer_type: dqn
  hyperparameters:
    batch_size: 32                 # minibatch size, in steps
    buffer_size: 1000000           # replay memory size, in steps
    buffer_init_steps: 50000       # replay start size, in steps of random play
    steps_per_update: 4            # update frequency, in steps
    steps_per_burst: 4             # so that each update comes as soon as it is due
    # Target network update frequency, in steps, as the authors' code counts it. The table says
    # updates, which would be 40000 here.
    target_update_interval: 10000

    optimizer: rmsprop             # centred, with the epsilon inside the root
    learning_rate: 0.00025
    learning_rate_schedule: constant
    rmsprop_decay: 0.95            # gradient momentum, and squared gradient momentum
    rmsprop_epsilon: 0.01          # min squared gradient, for a gradient summed over the minibatch

    exploration_initial_eps: 1.0   # initial exploration
    exploration_final_eps: 0.1     # final exploration
    exploration_steps: 1000000     # final exploration frame, in steps after the replay start

    reward_clip: 1
    error_clip: 1
    activation: relu

    # Later additions, which are otherwise on.
    double: false
    n_step: 1
    max_grad_norm: null
    bfloat16: false
  network_settings:
    vis_encode_type: nature_cnn
    hidden_units: 512
    num_layers: 0                  # the encoder already ends in the layer of 512
  reward_signals:
    extrinsic:
      gamma: 0.99                  # discount factor, for each step
  max_steps: 50000000              # 200 million frames of the game
  summary_freq: 50000
  checkpoint_interval: 250000

environment_parameters:
  life_ends_episode: 1
