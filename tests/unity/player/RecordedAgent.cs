using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Demonstrations;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Observes the ticks of its episode, and its Heuristic tells them back, so that each action shows what it was
/// taken from. Every other episode ends at tick 7, and the rest run into MaxStep. The S key stops the recording.
/// </summary>
public class RecordedAgent : Agent
{
    int ticks, episodes;

    public override void OnEpisodeBegin() => (ticks, episodes) = (0, episodes + 1);

    public override void CollectObservations(VectorSensor sensor) => sensor.AddObservation(ticks);

    public override void WriteDiscreteActionMask(IDiscreteActionMask mask) => mask.SetActionEnabled(0, (ticks + 2) % 3, false);

    public override void Heuristic(in ActionBuffers actions)
    {
        actions.ContinuousActions.Array[0] = (ticks + 1) / 16f;
        actions.DiscreteActions.Array[0] = (ticks + 1) % 3;
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        AddReward(actions.ContinuousActions[0]);
        if (++ticks == 7 && episodes % 2 == 0) EndEpisode();
    }

    void LateUpdate()
    {
        if (Input.GetKey(KeyCode.S)) GetComponent<DemonstrationRecorder>().Close();
    }
}
