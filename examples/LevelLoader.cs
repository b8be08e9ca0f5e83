using System;
using Unity.MLAgents.SideChannels;
using UnityEngine;

/// <summary>Unity's end of side_channel.py. Put it on any object of the scene.</summary>
public class LevelLoader : MonoBehaviour
{
    readonly LevelChannel channel = new LevelChannel();

    void Awake() => SideChannelManager.RegisterSideChannel(channel);

    void OnDestroy() => SideChannelManager.UnregisterSideChannel(channel);

    class LevelChannel : SideChannel
    {
        public LevelChannel() => ChannelId = new Guid("5f0b7c1e-8f4a-4d0e-b6a3-2c9d1e7a4b55");

        protected override void OnMessageReceived(IncomingMessage message)
        {
            var name = message.ReadString();
            var difficulty = message.ReadInt32();
            using (var reply = new OutgoingMessage())
            {
                reply.WriteString($"Loaded {name} at difficulty {difficulty}");
                QueueMessageToSend(reply);
            }
        }
    }
}
