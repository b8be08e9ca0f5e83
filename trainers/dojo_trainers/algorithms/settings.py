"""The keys that several algorithms share."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from dojo_trainers.core.errors import DojoError, did_you_mean
from dojo_trainers.maths.schedules import Schedule
from dojo_trainers.networks.settings import NetworkSettings
from dojo_trainers.validation import Count, Fraction, NonNegative, Number, Positive, PositiveCount, Settings

# Ordinary keys, by their section: `hyperparameters` or `network_settings`.
Preset = Mapping[str, Mapping[str, Any]]
ImageShift = Annotated[Number, Field(ge=0, le=0.5)]


class SelectionSettings(Settings):
    """How a run judges its models, and when it stops. The YAML has these under `hyperparameters`."""

    judge_episodes: PositiveCount = 50
    eval_interval: PositiveCount | None = None
    stop_reward: Number | None = None
    stop_patience: PositiveCount | None = None


class Hyperparameters(Settings):
    """A learner's own keys."""

    # Keys that decide what a checkpoint holds, and so cannot change at a resume.
    STRUCTURAL: ClassVar[tuple[str, ...]] = ()
    STOPPING: ClassVar[tuple[str, ...]] = ()  # keys that end a run before max_steps
    PRESETS: ClassVar[Mapping[str, Preset]] = {}

    preset: str | None = None
    batch_size: PositiveCount = 1024
    buffer_size: PositiveCount = 10240
    learning_rate: Positive = 3e-4
    learning_rate_schedule: Schedule = "linear"
    max_grad_norm: Positive | None = None
    bfloat16: bool | None = False

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or values.get("preset") is None:
            return values
        name = str(values["preset"])
        if name not in cls.PRESETS:
            known = ", ".join(cls.PRESETS) or "none"
            raise ValueError(
                f"unknown preset {name!r}.{did_you_mean(name, cls.PRESETS)} This trainer has {known}."
            )
        return {**cls.PRESETS[name].get("hyperparameters", {}), **values}

    def preset_keys(self, section: str) -> Mapping[str, Any]:
        """What the chosen preset sets in a section, whether or not the user's keys override it."""
        return {} if self.preset is None else self.PRESETS[self.preset].get(section, {})

    def is_users_choice(self, key: str) -> bool:
        """Its value is neither the default nor the preset's."""
        default = type(self).model_fields[key].default
        return getattr(self, key) not in (default, self.preset_keys("hyperparameters").get(key, default))

    def fitted(self, written: Collection[str], sequence_length: int = 1) -> dict[str, Any]:
        """All the values, with `fitted_defaults` for the keys that the user has not `written`."""
        defaults = self.fitted_defaults(sequence_length)
        return dict(self) | {key: value for key, value in defaults.items() if key not in written}

    def fitted_defaults(self, sequence_length: int) -> dict[str, Any]:
        """The defaults that follow other keys."""
        return {"batch_size": max(self.batch_size, sequence_length)} if self.preset else {}

    def check(self) -> None:
        """Refuses keys that contradict each other."""
        if self.batch_size > self.buffer_size:
            raise DojoError(
                f"batch_size {self.batch_size} is above buffer_size {self.buffer_size}. "
                "Lower the first or raise the second."
            )

    def require_own_critic(self) -> None:
        """Refuses keys that leave the critic no layers of its own, with which to read `critic_sensors`."""

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        """The keys that other settings leave without effect, each with the reason."""
        return {}


class SmoothnessSettings(Hyperparameters):
    """For learners whose rewards come from `OffPolicyLearner.returns` or `OnPolicyLearner.rewards`."""

    smoothness: Annotated[Number, Field(ge=0, le=10)] = 0.0


class OffPolicyHyperparameters(Hyperparameters):
    STRUCTURAL: ClassVar[tuple[str, ...]] = ("scale_rewards",)

    batch_size: PositiveCount = 128
    buffer_size: PositiveCount = 50_000
    learning_rate_schedule: Schedule = "constant"
    bfloat16: bool | None = None

    buffer_init_steps: Count = 0
    steps_per_update: Positive = 1.0
    reward_signal_steps_per_update: Positive | None = None
    steps_per_burst: PositiveCount = 32
    weight_decay: Fraction = 0.0
    n_step: PositiveCount = 1
    n_step_correction: bool = True
    image_shift: ImageShift = 0.0
    reward_clip: Positive | None = None
    scale_rewards: bool = False
    save_replay_buffer: bool = True

    def fitted_defaults(self, sequence_length: int) -> dict[str, Any]:
        warm_up = min(self.buffer_init_steps, self.buffer_size)
        return super().fitted_defaults(sequence_length) | {"buffer_init_steps": warm_up}

    def check(self) -> None:
        super().check()
        if self.buffer_init_steps > self.buffer_size:
            raise DojoError(
                f"buffer_init_steps {self.buffer_init_steps} is above buffer_size {self.buffer_size}. "
                "Lower the first or raise the second."
            )

    def idle_keys(self, network: NetworkSettings) -> dict[str, str]:
        return {"n_step_correction": "n_step is 1"} if self.n_step == 1 else {}


class CloningSettings(Settings):
    """The keys under `behavioral_cloning`. As in mlagents, 0 means no limit, or the default."""

    demo_path: str
    steps: Count = 0
    strength: NonNegative = 1.0
    samples_per_update: Count = 0
    num_epoch: Count | None = None
    batch_size: Count | None = None
