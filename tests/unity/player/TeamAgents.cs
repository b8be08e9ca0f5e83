using System.Collections.Generic;
using System.Linq;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>
/// Four in a row share a room, as two teams of two. A team's first runner names the side that it is shown, and
/// is disabled. Two decisions later, a team that alone was right wins 1 from the other.
/// </summary>
public class RelayAgent : Agent
{
    const int TicksInRound = 6;
    static readonly Dictionary<int, RelayAgent> runners = new Dictionary<int, RelayAgent>();

    public int Number;
    SimpleMultiAgentGroup group;
    int side, ticks;
    bool right, playing, hasDecided;

    bool IsFirst => Number % 2 == 0;

    public override void Initialize() => (runners[Number], playing) = (this, true);

    public override void OnEpisodeBegin() => (side, ticks, right, hasDecided) = (Random.Range(0, 2), 0, false, false);

    public override void CollectObservations(VectorSensor sensor)
    {
        hasDecided = true;
        sensor.AddOneHotObservation(IsFirst ? side : -1, 2);
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        if (IsFirst && ticks == 0) right = actions.DiscreteActions[0] == side;
        ticks++;
    }

    void Start()
    {
        if (!IsFirst) return;
        group = new SimpleMultiAgentGroup();
        group.RegisterAgent(this);
        group.RegisterAgent(runners[Number + 1]);
    }

    // The host has no SetActive, so this calls what the engine would.
    void FixedUpdate()
    {
        // After a reset, a round can begin between two decisions. Leaving then, a runner would have had no mate.
        if (IsFirst && playing && ticks > 0 && runners[Number + 1].hasDecided)
        {
            playing = false;
            OnDisable();
        }
        if (Number % 4 != 3 || ticks < TicksInRound) return;
        var firsts = new[] { runners[Number - 3], runners[Number - 1] };
        foreach (var first in firsts) first.group.AddGroupReward((first.right ? 2 : 0) - firsts.Count(each => each.right));
        foreach (var first in firsts)
        {
            first.group.EndGroupEpisode();
            first.OnEnable();
            first.group.RegisterAgent(first);
        }
    }
}
