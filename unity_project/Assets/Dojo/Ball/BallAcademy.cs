using Unity.MLAgents;
using UnityEngine;

namespace Dojo
{
    /// <summary>Reads no "mass": as in Unity's own scene, the ball's mass cancels out of its motion.</summary>
    public sealed class BallAcademy : GameAcademy<BallAgent>
    {
        [Header("Used unless the trainer sets them")]
        [SerializeField, Min(0.1f)] float scale = BallAgent.DefaultScale;
        [SerializeField, Min(0)] float gravity = BallAgent.DefaultGravity;

        protected override void ApplyParameters(BallAgent agent, EnvironmentParameters parameters)
        {
            agent.Scale = parameters.GetWithDefault("scale", scale);
            agent.Gravity = parameters.GetWithDefault("gravity", gravity);
        }

        protected override void Report(BallAgent agent, StatsRecorder stats) => stats.Add("3DBall/Dropped", agent.Rules.Dropped ? 1 : 0);
    }
}
