using System;
using Unity.MLAgents;
using UnityEngine;

namespace Dojo
{
    public sealed class RaceAcademy : GameAcademy<RaceAgent>
    {
        [Header("Used unless the trainer sets them")]
        [SerializeField, Range(0, 1)] int circuit;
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
            if (chosen != 0 && chosen != 1) throw new ArgumentException($"The environment parameter circuit must be 0 or 1, not {chosen}.");
            agent.Circuit = Circuit.All[(int)chosen];
            agent.WallPenalty = parameters.GetWithDefault("wall_penalty", wallPenalty);
        }

        protected override void Report(RaceAgent agent, StatsRecorder stats) => stats.Add("Race/Wall Contact", (float)agent.Rules.ContactShare);
    }
}
