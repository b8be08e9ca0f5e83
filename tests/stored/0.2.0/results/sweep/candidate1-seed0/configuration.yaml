# To repeat this run: mlagents-dojo train configuration.yaml --run-id NEW_ID --sim=stored_games:Lamps
default_settings: null
behaviors:
  Lamps:
    trainer_type: dqn
    hyperparameters:
      layer_sizes: null
      activation: null
      layer_norm: false
      stock_layers: false
      custom_encoders: null
      pretrained_encoders: null
      hidden_sensors: null
      preset: null
      batch_size: 16
      buffer_size: 128
      learning_rate: 0.001
      learning_rate_schedule: linear
      max_grad_norm: 10.0
      bfloat16: null
      judge_episodes: 50
      eval_interval: null
      stop_reward: null
      stop_patience: null
      buffer_init_steps: 64
      steps_per_update: 8.0
      reward_signal_steps_per_update: null
      steps_per_burst: 32
      weight_decay: 0.0
      n_step: 3
      n_step_correction: true
      image_shift: 0.0
      reward_clip: null
      scale_rewards: false
      save_replay_buffer: false
      tau: null
      target_update_interval: null
      exploration_schedule: linear
      exploration_initial_eps: 1.0
      exploration_final_eps: 0.05
      exploration_steps: null
      export_epsilon: 0.0
      double: true
      dueling: false
      categorical: false
      prioritized_replay: false
      priority_exponent: 0.6
      importance_exponent: 0.4
      error_clip: 1.0
      optimizer: adam
      rmsprop_decay: 0.95
      rmsprop_epsilon: 0.01
    network_settings:
      normalize: false
      hidden_units: 4
      num_layers: 1
      vis_encode_type: simple
      memory: null
      goal_conditioning_type: hyper
      deterministic: false
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
    max_steps: 400
    time_horizon: 64
    summary_freq: 200
    checkpoint_interval: 500000
    keep_checkpoints: 5
    even_checkpoints: false
    init_path: null
    threaded: false
    self_play: null
    behavioral_cloning: null
env_settings:
  env_path: null
  env_args: null
  base_port: 5005
  num_envs: 1
  num_areas: 1
  timeout_wait: 60
  seed: 0
  max_lifetime_restarts: 10
  restarts_rate_limit_n: 1
  restarts_rate_limit_period_s: 60
engine_settings:
  width: 84
  height: 84
  quality_level: 5
  time_scale: 20.0
  target_frame_rate: -1
  capture_frame_rate: 60
  no_graphics: false
  no_graphics_monitor: false
environment_parameters: null
checkpoint_settings:
  run_id: candidate1-seed0
  initialize_from: null
  load_model: false
  resume: false
  force: false
  train_model: false
  inference: false
  results_dir: trial
torch_settings:
  device: null
debug: false
