# To repeat this run: mlagents-dojo train configuration.yaml --run-id NEW_ID --sim=ball --agents=8
default_settings: null
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      layer_sizes: null
      activation: null
      layer_norm: false
      stock_layers: false
      custom_encoders: null
      pretrained_encoders: null
      hidden_sensors: null
      preset: null
      batch_size: 64
      buffer_size: 256
      learning_rate: 0.0003
      learning_rate_schedule: linear
      max_grad_norm: null
      bfloat16: false
      judge_episodes: 50
      eval_interval: null
      stop_reward: null
      stop_patience: null
      num_epoch: 3
      beta: 0.005
      beta_schedule: null
      epsilon: 0.2
      epsilon_schedule: null
      lambd: 0.95
      clip_value: false
      target_kl: null
      critic_warm_up_steps: null
      shared_critic: false
      share_encoders: false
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
      curiosity:
        gamma: 0.99
        strength: 1.0
        learning_rate: 0.0003
        network_settings:
          normalize: false
          hidden_units: 4
          num_layers: 1
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
        encoding_size: null
      rnd:
        gamma: 0.99
        strength: 1.0
        learning_rate: 0.0001
        network_settings:
          normalize: false
          hidden_units: 4
          num_layers: 1
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
        encoding_size: null
      gail:
        gamma: 0.99
        strength: 1.0
        learning_rate: 0.0003
        network_settings:
          normalize: false
          hidden_units: 4
          num_layers: 1
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
        encoding_size: null
        demo_path: ball.demo
        use_actions: false
        use_vail: false
    max_steps: 600
    time_horizon: 16
    summary_freq: 300
    checkpoint_interval: 500000
    keep_checkpoints: 5
    even_checkpoints: false
    init_path: null
    threaded: false
    self_play: null
    behavioral_cloning:
      demo_path: ball.demo
      steps: 0
      strength: 1.0
      samples_per_update: 0
      num_epoch: null
      batch_size: null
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
  time_scale: 20.0
  target_frame_rate: -1
  capture_frame_rate: 60
  no_graphics: false
  no_graphics_monitor: false
environment_parameters: null
checkpoint_settings:
  run_id: signals
  initialize_from: null
  load_model: false
  resume: false
  force: false
  train_model: false
  inference: false
  results_dir: results
torch_settings:
  device: null
debug: false
