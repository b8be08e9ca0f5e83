# What each key of a config means, for reference/settings.md. The keys, their defaults, their choices and the trainers
# that take them come from the code. The texts are here because several trainers declare the same key.
behavior:
  trainer_type: The [trainer](../guides/trainers.md).
  max_steps: The steps after which training ends. With `self_play`, or a lesson that ends by `progress`, `auto` has the usual default too.
  time_horizon: The most steps over which `fast_ppo` and `fast_poca` compute an advantage.
  summary_freq: The steps between two lines of statistics.
  checkpoint_interval: The steps between two numbered checkpoints.
  keep_checkpoints: How many numbered checkpoints are kept. 0 keeps all.
  even_checkpoints: Spreads those checkpoints evenly over `max_steps`.
  init_path: A checkpoint to [start from](../guides/initializing.md).
  threaded: Learns in the background while the game plays on.

network_settings:
  normalize: Standardises vector observations.
  hidden_units: The size of each hidden layer.
  num_layers: The number of hidden layers, at most 1,000.
  vis_encode_type: The network for images.
  goal_conditioning_type: With `hyper`, a goal signal sets the last hidden layer's weights.
  deterministic: Always takes the best action, in training too.
  memory.sequence_length: The steps in each training sequence. There is no memory unless you write a `memory` section.
  memory.memory_size: The size of the LSTM's state. It must be even.

hyperparameters:
  preset: A named [set of keys](#presets).
  batch_size: The steps in each update.
  buffer_size: The steps kept in the replay buffer, or gathered for each round of updates.
  learning_rate: The learning rate at the start.
  learning_rate_schedule: A linear rate falls to 0 at `max_steps`.
  max_grad_norm: Clips the gradient to this norm.
  optimizer: Only `dqn` has `rmsprop`, and only `reinforce` has `sgd`.
  bfloat16: Trains large layers in bfloat16. If unset, it is on where the hardware supports it.

  layer_sizes: The size of each hidden layer, such as `[256, 64]`, in place of `num_layers`.
  activation: If unset, it is the same as stock's.
  layer_norm: Normalises each hidden layer.
  light_encoder: Reads images with a small, quick network in place of `simple`.
  memory_traces: With `memory`, remembers [traces of the observations](../guides/networks.md#memory) in place of an LSTM, unless there are images or buffer sensors.
  stock_layers: Builds `resnet`, attention and goal layers exactly as stock does. A stock checkpoint turns it on.
  custom_encoders: "[Your own encoders](../guides/networks.md#your-own-encoder), as `{SensorName: package.module:Class}`."
  pretrained_encoders: "[Pretrained encoders](../guides/cameras.md#a-pretrained-encoder), as `{SensorName: file}`."
  hidden_sensors: The names of sensors that training ignores.
  critic_sensors: The names of sensors that only the critic sees.
  smoothness: How much the agent avoids changing its actions, up to 10.

  judge_episodes: The episodes on which the best model is chosen.
  eval_interval: The steps between evaluations without exploration, or between self-play's matches.
  stop_reward: Ends training once the mean reward reaches this.
  stop_patience: Ends training after this many steps without a better model.

  updates_per_step: Fixes the updates for each step, and makes the game wait for them. If unset, `auto` makes as many as fit.
  buffer_init_steps: The steps before the first update.
  steps_per_update: The steps for each update. It may be below 1.
  reward_signal_steps_per_update: The steps for each update of curiosity, RND and GAIL. If unset, it follows `steps_per_update`.
  steps_per_burst: Updates are saved up, and run together every this many steps.
  weight_decay: Shrinks the weights at each update, as in AdamW.
  n_step: How many steps of reward a learning target adds up.
  n_step_correction: Stops that sum before a discrete action that was taken to explore.
  image_shift: Shifts replayed images at random, by up to this share of their shorter side.
  tau: How far each update moves the target network. For `dqn` it is 0.02 if unset, or 1 with `target_update_interval`.
  reward_clip: Clips each step's reward to this size for learning.
  scale_rewards: Rescales rewards for learning, so that their size does not matter.
  save_replay_buffer: Saves the replay buffer for `--resume`.

  target_update_interval: The steps between updates of the target network. If unset, it follows every update.
  exploration_schedule: How the chance of a random action changes.
  exploration_initial_eps: The chance of a random action at the start.
  exploration_final_eps: The chance of a random action at the end.
  exploration_steps: The steps over which that chance falls. If unset, it is a fifth of `max_steps`.
  export_epsilon: The chance of a random action in the exported model. Deterministic Inference ignores it.
  double: Uses Double DQN.
  dueling: Learns the state's value and the advantages apart.
  categorical: Learns each value as a distribution. It needs `scale_rewards`.
  prioritized_replay: Replays steps with a large error more often.
  priority_exponent: How strongly prioritised replay favours large errors. 0 is not at all.
  importance_exponent: Corrects the bias of prioritised replay, and rises to 1 at `max_steps`.
  error_clip: The Huber loss's threshold. `null` gives the squared error.
  rmsprop_decay: The decay of RMSProp's running averages.
  rmsprop_epsilon: Added inside RMSProp's square root, as in the DQN paper.

  beta: The weight of the entropy bonus, which keeps the agent exploring.
  beta_schedule: A linear `beta` falls to 1e-5. If unset, it follows `learning_rate_schedule`.
  num_epoch: The passes over each buffer.
  epsilon: How far an update may change the policy.
  epsilon_schedule: A linear `epsilon` moves to 0.1. If unset, it follows `learning_rate_schedule`.
  lambd: The lambda of generalised advantage estimation.
  shared_critic: The critic shares the policy's whole network.
  share_encoders: The critic shares only the encoders of images and buffer sensors.
  clip_value: Clips the value loss by `epsilon`.
  target_kl: Ends a round of updates once the approximate KL divergence passes this.
  critic_warm_up_steps: How long a [new critic](../guides/initializing.md#a-new-critic-is-warmed-up) learns alone.
  baseline: Subtracts a learned value from the returns.
  normalize_advantages: Standardises the advantages.
  update_every_episode: Updates whenever an episode ends, whatever `buffer_size` is.
  stop_policy_change: Ends training once an update changes the action probabilities by less than this in total.

  init_entcoef: The entropy coefficient at the start. Lower it if rewards are small.
  tune_entcoef: Learns the entropy coefficient.
  target_entropy: The entropy aimed at for each continuous action. It must be below 0.69.
  final_target_entropy: The target moves to this by `max_steps`.
  policy_critic: Which value of the two critics the policy follows.
  critic_layer_sizes: As `layer_sizes`, for the critics alone.
  critic_layer_norm: As `layer_norm`, for the critics alone.

reward_signals:
  gamma: The discount for each step. Raise it if rewards come late.
  strength: Multiplies the signal's reward.
  learning_rate: The learning rate of the signal's network.
  network_settings: That network's shape, with the keys and defaults above. `memory` is ignored.
  encoding_size: The old name of `hidden_units`.
  demo_path: A `.demo` file, or a folder of them.
  use_actions: Judges actions and episode ends as well as observations.
  use_vail: Limits what the discriminator can know, which steadies training.

behavioral_cloning:
  demo_path: A `.demo` file, or a folder of them.
  steps: Cloning fades out over this many steps. 0 keeps it constant, or under a trainer with a replay buffer means half of `max_steps`.
  strength: Cloning's learning rate, as a multiple of the trainer's.
  samples_per_update: The most steps in one pass. 0 means all.
  num_epoch: The passes each time. If unset, it is 3, or one batch under a trainer with a replay buffer.
  batch_size: If unset, it is the trainer's.

self_play:
  save_steps: The steps between two snapshots, which are the frozen opponents.
  team_change: The steps before the next team learns. If unset, it is five times `save_steps`.
  swap_steps: The opponents' steps before a new opponent is picked.
  window: How many snapshots are kept.
  play_against_latest_model_ratio: The chance that the opponent is the newest model.
  initial_elo: The rating at the start.

completion_criteria:
  behavior: The behavior that is measured.
  measure: What must pass the threshold.
  min_lesson_length: The fewest episodes in the lesson. The reward is averaged over as many.
  signal_smoothing: Smooths the measured reward.
  threshold: The lesson ends above this value.
  require_reset: Resets the scene when the lesson ends.

sweep:
  config: The base config, relative to the sweep file.
  behavior: The behavior to tune, if there are several.
  search: Dotted keys of the behavior, or `environment_parameters.NAME`. Each takes a list or `{low, high, log}`.
  candidates: How many to try. If unset, every combination of the lists is tried.
  seeds: Each candidate trains once with each seed.
  evaluation.episodes: The episodes for each score.
  evaluation.deterministic: As in `eval`.
  evaluation.max_steps: As in `eval`.
  evaluation.parameters: Environment parameters for scoring, in place of the last lessons. A randomised one needs a value here.
  evaluation.opponent: Scores by a match against `random`, `scripted` or a model. Self-play defaults to `random`.
  stop_early.after_steps: No candidate is stopped before this step.
  stop_early.after_candidates: None is stopped until this many have finished.
  stop_early.keep: A candidate must be in this top share to continue.
