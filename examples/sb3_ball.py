"""Stable-Baselines3's PPO learns 3DBall over Unity's protocol, and its policy goes back into Unity.

Our headless player stands in for a build. For your own game, give its path to `vector_env`.
"""

import shutil
import sysconfig

from stable_baselines3 import PPO

import mlagents_dojo as dojo

player = shutil.which("mlagents-dojo-player", path=sysconfig.get_path("scripts"))
scene = dojo.vector_env(player, env_args=["--sim", "ball", "--agents", "128"], seed=0)

with dojo.to_sb3(scene) as envs:
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 8, "learning_rate": 3e-3, "gamma": 0.95}
    learner = PPO("MlpPolicy", envs, policy_kwargs={"log_std_init": -0.5}, seed=0, device="cpu", **settings)
    learner.learn(total_timesteps=32_768)
    model = dojo.export_policy(learner.policy, envs, "3DBall.onnx", force=True)

print(dojo.check(model, sim="ball"))
print(dojo.evaluate(model, sim="ball", episodes=50, agents=50, seed=1))
