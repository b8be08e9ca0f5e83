"""How the scene draws an environment parameter."""

from dojo_trainers.validation import Number, Settings


class ConstantSampler(Settings):
    seed: int = -1
    value: Number = 0.0


class UniformSampler(Settings):
    seed: int = -1
    min_value: Number = 0.0
    max_value: Number = 1.0


class GaussianSampler(Settings):
    seed: int = -1
    mean: Number = 1.0
    st_dev: Number = 1.0


class MultiRangeSampler(Settings):
    seed: int = -1
    intervals: tuple[tuple[Number, Number], ...] = ((0.0, 1.0),)


SamplerSettings = ConstantSampler | UniformSampler | GaussianSampler | MultiRangeSampler
