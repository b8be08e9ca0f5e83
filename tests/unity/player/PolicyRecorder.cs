using System.Collections.Generic;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;

/// <summary>Sits between an agent and the policy that ML-Agents gave it, and notes what passes.</summary>
class PolicyRecorder : IPolicy
{
    readonly IPolicy policy;
    bool deciding;
    double reward;

    public PolicyRecorder(Agent agent)
    {
        var field = typeof(Agent).GetField("m_Brain", SceneLoader.OwnMembers);
        policy = (IPolicy)field.GetValue(agent);
        field.SetValue(agent, this);
        var parameters = agent.GetComponent<BehaviorParameters>();
#if BARRACUDA
        var deterministic = false;
#else
        var deterministic = parameters.DeterministicInference;
#endif
        failedChecks = ModelTrials.Check(parameters.Model, parameters.BrainParameters, agent.sensors, deterministic);
    }

    public string[] failedChecks { get; }
    public List<ChosenActions> decisions { get; } = [];
    public List<double> episodeRewards { get; } = [];

    public void RequestDecision(AgentInfo info, List<ISensor> sensors)
    {
        reward += info.reward;
        if (info.done)
        {
            episodeRewards.Add(reward);
            reward = 0;
        }
        deciding = !info.done;
        policy.RequestDecision(info, sensors);
    }

    public ref readonly ActionBuffers DecideAction()
    {
        ref readonly var actions = ref policy.DecideAction();
        if (deciding) decisions.Add(new ChosenActions(actions));
        deciding = false;
        return ref actions;
    }

    public void Dispose() => policy.Dispose();
}
