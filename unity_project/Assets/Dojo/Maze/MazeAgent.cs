using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Dojo
{
    /// <summary>Sees its cell, has the walls masked, and takes one step for each decision.</summary>
    public sealed class MazeAgent : GameAgent
    {
        const float StepReward = -0.01f, GoalReward = 1;

        [SerializeField, Min(1), Tooltip("Slows the walk so that people can follow it. In training it steps on every tick.")]
        int ticksPerStep = 15;

        BehaviorParameters behavior;
        int ticksToWait;

        public MazeRules Rules { get; } = new MazeRules();

        /// <summary>Pay only 1/T, on reaching the goal after T steps.</summary>
        public bool TextbookReward { get; set; }

        static Direction? PressedDirection => (Keys.Horizontal, Keys.Vertical) switch
        {
            (_, 1) => Direction.Up,
            (_, -1) => Direction.Down,
            (1, _) => Direction.Right,
            (-1, _) => Direction.Left,
            _ => null,
        };

        protected override void OnEnable()
        {
            base.OnEnable();
            behavior = GetComponent<BehaviorParameters>();
            Academy.Instance.AgentPreStep += DecideWhenDue;
        }

        protected override void OnDisable()
        {
            if (Academy.IsInitialized) Academy.Instance.AgentPreStep -= DecideWhenDue;
            base.OnDisable();
        }

        public override void CollectObservations(VectorSensor sensor) => sensor.AddOneHotObservation(Rules.Cell, MazeRules.Cells);

        public override void WriteDiscreteActionMask(IDiscreteActionMask mask)
        {
            for (var action = 0; action < MazeRules.Directions; action++)
                mask.SetActionEnabled(0, action, Rules.IsOpen((Direction)action));
        }

        public override void Heuristic(in ActionBuffers actions)
        {
            var discrete = actions.DiscreteActions;
            discrete[0] = (int)PressedDirection.GetValueOrDefault();
        }

        protected override void Begin() => Rules.Restart();

        protected override Outcome Play(ActionBuffers actions)
        {
            Rules.Walk((Direction)actions.DiscreteActions[0]);
            if (!TextbookReward) AddReward(StepReward);
            if (!Rules.Arrived) return Rules.OutOfTime ? Outcome.TimedOut : Outcome.Continues;
            AddReward(TextbookReward ? 1f / Rules.Steps : GoalReward);
            return Outcome.Ended;
        }

        // A Decision Requester would not do: no action stands still, so the keyboard needs a decision on demand.
        void DecideWhenDue(int academyStep)
        {
            var byKeyboard = behavior.IsInHeuristicMode();
            if (byKeyboard && PressedDirection == null)
            {
                ticksToWait = 0;
                return;
            }
            if (--ticksToWait > 0) return;
            ticksToWait = Academy.Instance.IsCommunicatorOn && !byKeyboard ? 1 : ticksPerStep;
            RequestDecision();
        }
    }
}
