using System;
using UnityEngine;

namespace Dojo
{
    /// <summary>Follows the first car, and shows its speed, its lap times and the picture that it drives by.</summary>
    public sealed class ChaseView : MonoBehaviour
    {
        const float Behind = 13, Above = 6, Pitch = 0.25f, PictureZoom = 4;

        [SerializeField] RaceAcademy academy;

        RaceAgent agent;
        PictureTexture texture;
        double? lastLap, bestLap;

        void Start()
        {
            agent = academy.GetComponentsInChildren<RaceAgent>()[0];
            agent.Rules.Lapped += seconds => (lastLap, bestLap) = (seconds, Math.Min(seconds, bestLap ?? seconds));
            if (agent.GetComponent<RaceSensors>().Picture is { } picture) texture = new PictureTexture(picture);
        }

        void OnDestroy() => texture?.Dispose();

        void LateUpdate()
        {
            var pose = agent.Rules.Car.Pose;
            transform.position = agent.transform.position + CarView.ToUnity(pose.Position - Behind * pose.Facing, Above);
            transform.rotation = CarView.ToUnity(pose.Heading, Pitch);
        }

        void OnGUI()
        {
            static string Clock(double? seconds) => seconds?.ToString("0.00") ?? "-";

            var rules = agent.Rules;
            var speed = $"{agent.Circuit.Name}, {rules.Car.Speed * 3.6:0} km/h{(rules.TouchedWall ? ", touching the wall" : "")}";
            GUI.Label(new Rect(12, 32, 400, 80), $"{speed}\nThis lap {Clock(rules.SecondsIntoLap)}\nLast {Clock(lastLap)}\nBest {Clock(bestLap)}");
            if (texture == null || Event.current.type != EventType.Repaint) return;
            var picture = texture.Show();
            var (width, height) = (picture.width * PictureZoom, picture.height * PictureZoom);
            GUI.DrawTexture(new Rect(Screen.width - width - 12, 12, width, height), picture);
        }
    }
}
