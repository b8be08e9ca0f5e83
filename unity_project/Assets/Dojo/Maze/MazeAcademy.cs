using Unity.MLAgents;

namespace Dojo
{
    public sealed class MazeAcademy : GameAcademy<MazeAgent>
    {
        protected override void ApplyParameters(MazeAgent agent, EnvironmentParameters parameters) =>
            agent.TextbookReward = parameters.GetWithDefault("textbook_reward", 0) > 0.5f;

        protected override void Report(MazeAgent agent, StatsRecorder stats)
        {
            if (agent.Rules.Arrived) stats.Add("Maze/Steps to goal", agent.Rules.Steps);
        }
    }
}
