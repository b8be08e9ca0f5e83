behaviors:
  Photo:
    trainer_type: dqn
    hyperparameters: {batch_size: 16, buffer_size: 250000, buffer_init_steps: 64, save_replay_buffer: true}
    network_settings: {hidden_units: 1, num_layers: 1, vis_encode_type: fully_connected}
    max_steps: 128
    summary_freq: 64
