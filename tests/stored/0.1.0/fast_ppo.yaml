behaviors:
  3DBall:
    trainer_type: fast_ppo
    hyperparameters: {batch_size: 64, buffer_size: 256, judge_episodes: 12}
    network_settings: {hidden_units: 4, num_layers: 1, normalize: true}
    max_steps: 3000
    summary_freq: 1000
environment_parameters:
  scale:
    curriculum:
      - name: Small
        value: 1
        completion_criteria: {measure: progress, behavior: 3DBall, threshold: 0.2}
      - name: Middle
        value: 2
        completion_criteria: {measure: reward, behavior: 3DBall, threshold: 1000, min_lesson_length: 10}
      - name: Large
        value: 3
