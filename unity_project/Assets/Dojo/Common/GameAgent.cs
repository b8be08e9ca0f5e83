using System;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;

namespace Dojo
{
    public enum Outcome { Continues, Ended, TimedOut }

    /// <summary>An agent that plays engine-free rules, and tells its academy when episodes begin and end.</summary>
    public abstract class GameAgent : Agent
    {
        Random dice;

        /// <summary>Raised before the rules restart, so that settings made now hold for the new episode.</summary>
        public event Action Beginning;

        /// <summary>Raised while the rules still hold the episode's last state.</summary>
        public event Action Ending;

        /// <summary>This agent's random numbers. They follow the trainer's --seed, which seeds Unity's.</summary>
        public Random Dice
        {
            get => dice ??= new Random(UnityEngine.Random.Range(0, int.MaxValue));
            set => dice = value;
        }

        protected abstract void Begin();

        /// <summary>Advances the rules by one action and pays its reward.</summary>
        protected abstract Outcome Play(ActionBuffers actions);

        public sealed override void OnEpisodeBegin()
        {
            Beginning?.Invoke();
            Begin();
        }

        public sealed override void OnActionReceived(ActionBuffers actions)
        {
            var outcome = Play(actions);
            // At MaxStep, ML-Agents interrupts the episode by itself as soon as this returns.
            if (outcome != Outcome.Continues || (MaxStep > 0 && StepCount >= MaxStep)) Ending?.Invoke();
            if (outcome == Outcome.Ended) EndEpisode();
            if (outcome == Outcome.TimedOut) EpisodeInterrupted();
        }
    }
}
