using Unity.MLAgents.Actuators;

namespace Dojo
{
    /// <summary>Steers and works the pedals. The sensor components beside it decide what it sees.</summary>
    public sealed class RaceAgent : PeriodicAgent
    {
        public RaceRules Rules { get; } = new RaceRules();
        public Circuit Circuit { get; set; } = Circuit.All[0];
        public float WallPenalty { get; set; } = RaceRules.DefaultWallPenalty;

        public override void Heuristic(in ActionBuffers actions)
        {
            var continuous = actions.ContinuousActions;
            continuous[0] = Keys.Horizontal;
            continuous[1] = Keys.Vertical;
        }

        protected override void Restart() => Rules.Restart(Dice, Circuit, WallPenalty);

        protected override void Tick(ActionBuffers actions) => Rules.Tick(actions.ContinuousActions[0], actions.ContinuousActions[1]);

        protected override Outcome Judge()
        {
            AddReward((float)Rules.Judge());
            return Outcome.Continues;
        }
    }
}
