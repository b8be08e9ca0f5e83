# 3DBall starts with the usual ball, then meets ever more different ones.
behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 12000
      beta: 0.001
      lambd: 0.99
    network_settings:
      normalize: true
    max_steps: 500000
    time_horizon: 1000
    summary_freq: 12000

environment_parameters:
  scale:
    curriculum:
      - name: UsualSize
        value: 1.0
        completion_criteria: {measure: reward, behavior: 3DBall, threshold: 30, min_lesson_length: 30}
      - name: AnySize
        value:
          sampler_type: uniform
          sampler_parameters: {min_value: 0.75, max_value: 3}
  gravity:
    curriculum:
      - name: Earth
        value: 9.81
        completion_criteria: {measure: progress, behavior: 3DBall, threshold: 0.4}
      - name: OtherPlanets
        value:
          sampler_type: uniform
          sampler_parameters: {min_value: 4, max_value: 16}
