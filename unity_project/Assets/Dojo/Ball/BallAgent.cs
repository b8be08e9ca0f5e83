using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;

namespace Dojo
{
    /// <summary>Has the observations, actions and rewards of Unity's own 3DBall.</summary>
    public sealed class BallAgent : GameAgent
    {
        public const float DefaultScale = 1, DefaultGravity = 9.81f;
        const float BalancedReward = 0.1f, DroppedReward = -1;

        public BallRules Rules { get; } = new BallRules();
        public float Scale { get; set; } = DefaultScale;
        public float Gravity { get; set; } = DefaultGravity;

        public override void CollectObservations(VectorSensor sensor)
        {
            sensor.AddObservation(Rules.Rotation.Z);
            sensor.AddObservation(Rules.Rotation.X);
            sensor.AddObservation(Rules.Position.ToUnity());
            sensor.AddObservation(Rules.Velocity.ToUnity());
        }

        public override void Heuristic(in ActionBuffers actions)
        {
            var continuous = actions.ContinuousActions;
            continuous[0] = -Keys.Horizontal;
            continuous[1] = Keys.Vertical;
        }

        protected override void Begin() => Rules.Restart(Dice, Scale, Gravity);

        protected override Outcome Play(ActionBuffers actions)
        {
            Rules.Tick(actions.ContinuousActions[0], actions.ContinuousActions[1]);
            // Set, not added, so that a decision pays once however many ticks it lasts.
            SetReward(Rules.Dropped ? DroppedReward : BalancedReward);
            return Rules.Dropped ? Outcome.Ended : Outcome.Continues;
        }
    }
}
