# No reward from the game: gail alone is pure imitation.
# First: mlagents-dojo eval --scripted --sim ball --episodes 20 --record ball.demo
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.001
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 64
    reward_signals:
      gail:
        demo_path: ball.demo
        network_settings:
          normalize: true
          hidden_units: 64
    max_steps: 100000
    time_horizon: 64
    summary_freq: 10000
