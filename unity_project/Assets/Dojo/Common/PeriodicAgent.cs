using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace Dojo
{
    /// <summary>
    /// Plays whole decision periods: an action is repeated on every tick and judged after the last one.
    /// A new episode stands still until its first decision, where ML-Agents would run it on zero actions.
    /// </summary>
    [RequireComponent(typeof(DecisionRequester))]
    public abstract class PeriodicAgent : GameAgent
    {
        DecisionRequester requester;
        int ticksLeft;

        protected abstract void Restart();

        protected abstract void Tick(ActionBuffers actions);

        /// <summary>Pays for the period that has just been played.</summary>
        protected abstract Outcome Judge();

        public override void Initialize() => requester = GetComponent<DecisionRequester>();

        // Sensor components do the observing. This only marks the moment of a decision.
        public sealed override void CollectObservations(VectorSensor sensor) => ticksLeft = requester.DecisionPeriod;

        protected sealed override void Begin()
        {
            ticksLeft = 0;
            Restart();
        }

        protected sealed override Outcome Play(ActionBuffers actions)
        {
            if (ticksLeft == 0) return Outcome.Continues;
            Tick(actions);
            return --ticksLeft == 0 ? Judge() : Outcome.Continues;
        }
    }
}
