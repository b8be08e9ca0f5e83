# First: mlagents-dojo eval --scripted --sim keydoor --episodes 20 --record keydoor.demo
behaviors:
  KeyDoor:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.001
      learning_rate_schedule: constant
      beta: 0.01
    network_settings:
      hidden_units: 64
    max_steps: 50000
    time_horizon: 64
    summary_freq: 4096
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
      gail:
        demo_path: keydoor.demo
        gamma: 0.9
        strength: 0.01
        network_settings:
          hidden_units: 64
    behavioral_cloning:
      demo_path: keydoor.demo
      strength: 3.0
      batch_size: 64
      steps: 50000
