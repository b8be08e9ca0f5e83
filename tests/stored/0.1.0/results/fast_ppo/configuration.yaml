default_settings: null
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      layer_sizes: null
      activation: null
      layer_norm: false
      custom_encoders: null
      pretrained_encoders: null
      hidden_sensors: null
      batch_size: 64
      buffer_size: 256
      learning_rate: 0.0003
      learning_rate_schedule: linear
      max_grad_norm: null
      bfloat16: false
      judge_episodes: 12
      eval_interval: null
      stop_reward: null
      stop_patience: null
      num_epoch: 3
      beta: 0.005
      beta_schedule: null
      epsilon: 0.2
      epsilon_schedule: null
      lambd: 0.95
      shared_critic: false
      clip_value: false
      target_kl: null
    checkpoint_interval: 500000
    network_settings:
      normalize: true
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
    max_steps: 3000
    time_horizon: 64
    summary_freq: 1000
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
environment_parameters:
  scale:
    curriculum:
    - value:
        sampler_type: constant
        sampler_parameters:
          seed: 1
          value: 1.0
      name: Small
      completion_criteria:
        behavior: 3DBall
        measure: progress
        min_lesson_length: 0
        signal_smoothing: true
        threshold: 0.2
        require_reset: false
    - value:
        sampler_type: constant
        sampler_parameters:
          seed: 2
          value: 2.0
      name: Middle
      completion_criteria:
        behavior: 3DBall
        measure: reward
        min_lesson_length: 10
        signal_smoothing: true
        threshold: 1000.0
        require_reset: false
    - value:
        sampler_type: constant
        sampler_parameters:
          seed: 3
          value: 3.0
      name: Large
      completion_criteria: null
checkpoint_settings:
  run_id: fast_ppo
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
