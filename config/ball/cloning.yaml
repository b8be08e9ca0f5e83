# No reward from the game. A small learning rate keeps PPO's updates, which are now noise, out of the way.
# First: mlagents-dojo eval --scripted --sim ball --episodes 20 --record ball.demo
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.00001
    network_settings:
      normalize: true
      hidden_units: 64
    reward_signals:
      extrinsic:
        strength: 0
    behavioral_cloning:
      demo_path: ball.demo
      strength: 300
      num_epoch: 1
    max_steps: 20000
    time_horizon: 64
    summary_freq: 10000
