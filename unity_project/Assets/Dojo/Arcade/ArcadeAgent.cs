using Unity.MLAgents.Actuators;

namespace Dojo
{
    /// <summary>Moves the paddle, and is paid the points that it scores.</summary>
    public sealed class ArcadeAgent : PeriodicAgent
    {
        int judgedScore, judgedLives;
        bool gameGoesOn;

        public ArcadeRules Rules { get; } = new ArcadeRules();

        /// <summary>End the episode at each lost life. The next one takes up the same game.</summary>
        public bool LifeEndsEpisode { get; set; }

        public bool GameFinished => Rules.Over || Rules.OutOfTime;

        public override void Initialize()
        {
            base.Initialize();
            Rules.Seed(Dice);
        }

        public override void Heuristic(in ActionBuffers actions)
        {
            var discrete = actions.DiscreteActions;
            discrete[0] = (int)(Keys.Horizontal switch { -1 => PaddleMove.Left, 1 => PaddleMove.Right, _ => PaddleMove.Stay });
        }

        protected override void Restart()
        {
            if (!gameGoesOn) Rules.Restart();
            (gameGoesOn, judgedScore, judgedLives) = (false, Rules.Score, Rules.Lives);
        }

        protected override void Tick(ActionBuffers actions) => Rules.Advance((PaddleMove)actions.DiscreteActions[0]);

        protected override Outcome Judge()
        {
            AddReward(Rules.Score - judgedScore);
            var endedByLife = LifeEndsEpisode && Rules.Lives < judgedLives;
            (judgedScore, judgedLives) = (Rules.Score, Rules.Lives);
            gameGoesOn = endedByLife && !GameFinished;
            if (Rules.Over || endedByLife) return Outcome.Ended;
            return Rules.OutOfTime ? Outcome.TimedOut : Outcome.Continues;
        }
    }
}
