"""Statistics for Weights & Biases. With WANDB_MODE=offline they stay on this machine.

mlagents-dojo train CONFIG --logger wandb_logger:WandbLogger
"""

import wandb

import mlagents_dojo as dojo


class WandbLogger(dojo.LogOutput):
    def __init__(self):
        self.run = wandb.init(project="mlagents-dojo")

    def start(self, behavior, settings):
        self.run.config[behavior] = settings.model_dump(mode="json")
        self.run.define_metric(f"{behavior}/*", step_metric=f"{behavior}/Step")  # each counts its own

    def write(self, summary):
        values = {name: statistic.value for name, statistic in summary.statistics.items()}
        values["Step"] = summary.step
        self.run.log({f"{summary.behavior}/{name}": value for name, value in values.items()})

    def close(self):
        self.run.finish()
