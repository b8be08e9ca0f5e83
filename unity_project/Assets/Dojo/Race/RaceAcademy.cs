using System;
using Unity.MLAgents;
using UnityEngine;

namespace Dojo
{
    public sealed class RaceAcademy : GameAcademy<RaceAgent>
    {
        const int RandomCircuit = -1;

        [Header("Used unless the trainer sets them")]
        [SerializeField, Range(RandomCircuit, Circuit.Count - 1), Tooltip("0 is Harbour and 1 is Quarry. -1 draws a circuit for each episode.")]
        int circuit;

        [SerializeField, Min(0)] float wallPenalty = RaceRules.DefaultWallPenalty;

        protected override void Awake()
        {
            base.Awake();
            foreach (var agent in GetComponentsInChildren<RaceAgent>())
                agent.Rules.Lapped += seconds => Academy.Instance.StatsRecorder.Add("Race/Lap Time", (float)seconds);
        }

        protected override void ApplyParameters(RaceAgent agent, EnvironmentParameters parameters)
        {
            var chosen = parameters.GetWithDefault("circuit", circuit);
            if (chosen != (int)chosen || chosen < RandomCircuit || chosen >= Circuit.Count)
            {
                throw new ArgumentException($"The environment parameter circuit must be a whole number from 0 to {Circuit.Count - 1}, "
                    + $"or {RandomCircuit} for a random one, not {chosen}.");
            }
            agent.Circuit = chosen == RandomCircuit ? Circuit.DrawForTraining(agent.Dice) : Circuit.All[(int)chosen];
            agent.WallPenalty = parameters.GetWithDefault("wall_penalty", wallPenalty);
        }

        protected override void Report(RaceAgent agent, StatsRecorder stats) => stats.Add("Race/Wall Contact", (float)agent.Rules.ContactShare);
    }
}
