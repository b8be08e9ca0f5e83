using Unity.MLAgents;
using UnityEngine;

namespace Dojo
{
    /// <summary>
    /// Runs the training areas beneath it: gives each episode the trainer's environment parameters, reports
    /// statistics to the trainer, and shows a tally that starts again whenever the trainer resets the scene.
    /// </summary>
    public abstract class GameAcademy<TAgent> : MonoBehaviour where TAgent : GameAgent
    {
        int episodes;

        /// <summary>Sets up the episode that the agent is about to begin.</summary>
        protected abstract void ApplyParameters(TAgent agent, EnvironmentParameters parameters);

        /// <summary>Records statistics of the episode that the agent is about to end.</summary>
        protected abstract void Report(TAgent agent, StatsRecorder stats);

        protected virtual void Awake()
        {
            var academy = Academy.Instance;
            academy.OnEnvironmentReset += ClearTally;
            foreach (var agent in GetComponentsInChildren<TAgent>())
            {
                agent.Beginning += () => ApplyParameters(agent, academy.EnvironmentParameters);
                agent.Ending += () =>
                {
                    episodes++;
                    Report(agent, academy.StatsRecorder);
                };
            }
        }

        protected virtual void OnDestroy()
        {
            if (Academy.IsInitialized) Academy.Instance.OnEnvironmentReset -= ClearTally;
        }

        protected virtual void OnGUI()
        {
            if (!Academy.IsInitialized) return;
            var mode = Academy.Instance.IsCommunicatorOn ? "Connected to the trainer" : "Playing without a trainer";
            GUI.Label(new Rect(12, 8, 600, 24), $"{mode}. Episodes ended: {episodes}");
        }

        void ClearTally() => episodes = 0;
    }
}
