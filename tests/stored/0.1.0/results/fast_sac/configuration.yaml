default_settings: null
behaviors:
  3DBall:
    trainer_type: fast_sac
    hyperparameters:
      layer_sizes: null
      activation: null
      layer_norm: false
      custom_encoders: null
      pretrained_encoders: null
      hidden_sensors: null
      batch_size: 16
      buffer_size: 128
      learning_rate: 0.0003
      learning_rate_schedule: constant
      max_grad_norm: null
      bfloat16: null
      judge_episodes: 50
      eval_interval: null
      stop_reward: null
      stop_patience: null
      buffer_init_steps: 64
      steps_per_update: 8.0
      steps_per_burst: 32
      n_step: 1
      reward_clip: null
      save_replay_buffer: false
      tau: 0.005
      init_entcoef: 1.0
      tune_entcoef: true
    checkpoint_interval: 500000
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
        network_settings:
          normalize: false
          hidden_units: 128
          num_layers: 2
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
    init_path: null
    keep_checkpoints: 5
    even_checkpoints: false
    max_steps: 400
    time_horizon: 64
    summary_freq: 200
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
  seed: 1
  max_lifetime_restarts: 10
  restarts_rate_limit_n: 1
  restarts_rate_limit_period_s: 60
engine_settings:
  width: 84
  height: 84
  quality_level: 5
  time_scale: 20
  target_frame_rate: -1
  capture_frame_rate: 60
  no_graphics: false
  no_graphics_monitor: false
environment_parameters: null
checkpoint_settings:
  run_id: fast_sac
  initialize_from: null
  load_model: false
  resume: false
  force: true
  train_model: false
  inference: false
  results_dir: results
torch_settings:
  device: null
debug: false
