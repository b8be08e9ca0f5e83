behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters: {batch_size: 64, buffer_size: 256}
    network_settings: {hidden_units: 4, num_layers: 1}
    reward_signals:
      extrinsic: {}
      curiosity: {network_settings: {hidden_units: 4, num_layers: 1}}
      rnd: {network_settings: {hidden_units: 4, num_layers: 1}}
      gail: {demo_path: ball.demo, network_settings: {hidden_units: 4, num_layers: 1}}
    behavioral_cloning: {demo_path: ball.demo}
    time_horizon: 16
    max_steps: 600
    summary_freq: 300
