using Unity.MLAgents;

namespace Dojo
{
    public sealed class ArcadeAcademy : GameAcademy<ArcadeAgent>
    {
        protected override void ApplyParameters(ArcadeAgent agent, EnvironmentParameters parameters) =>
            agent.LifeEndsEpisode = parameters.GetWithDefault("life_ends_episode", 0) != 0;

        protected override void Report(ArcadeAgent agent, StatsRecorder stats)
        {
            if (agent.GameFinished) stats.Add("Arcade/Score", agent.Rules.Score);
        }
    }
}
