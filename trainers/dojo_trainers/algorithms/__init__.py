"""One short learner for each algorithm, with its settings."""

from dojo_trainers.algorithms.auto import Auto
from dojo_trainers.algorithms.dqn import Dqn
from dojo_trainers.algorithms.poca import Poca
from dojo_trainers.algorithms.ppo import Ppo
from dojo_trainers.algorithms.reinforce import Reinforce
from dojo_trainers.algorithms.sac import Sac

LEARNERS: dict[str, type[Auto | Dqn | Reinforce | Ppo | Sac | Poca]] = {
    "auto": Auto,
    "dqn": Dqn,
    "reinforce": Reinforce,
    "fast_ppo": Ppo,
    "fast_sac": Sac,
    "fast_poca": Poca,
}
