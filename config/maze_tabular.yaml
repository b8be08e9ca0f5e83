# The textbook case: a softmax table, plain SGD, and a return of 1/T for an episode of T steps.
# After each episode a parameter grows by 0.1 x (N(s,a) - pi(s,a) N(s)) / T.
behaviors:
  Maze:
    trainer_type: reinforce
    hyperparameters:
      update_every_episode: true
      optimizer: sgd
      learning_rate: 0.1
      learning_rate_schedule: constant
      baseline: false
      normalize_advantages: false
      beta: 0
      stop_policy_change: 0.0001  # the summed absolute change of all probabilities in one update
    network_settings:
      num_layers: 0  # on a one-hot cell, a table
    reward_signals:
      extrinsic:
        gamma: 1.0
    max_steps: 500000
    summary_freq: 10000
environment_parameters:
  textbook_reward: 1
