using System;
using System.Collections.Generic;

namespace Dojo
{
    /// <summary>One car's episode: its start, rewards, laps and late camera. The twin of dojo_sims/race/game.py.</summary>
    public sealed class RaceRules
    {
        public const float DefaultWallPenalty = 0.003f;
        const double StartSpeed = 15, StartOffset = 3, RewardPerMetre = 0.1;
        const int CameraDelayTicks = 4;

        readonly Queue<CarPose> recentPoses = new Queue<CarPose>();
        double wallPenalty, judgedDistance, judgedSpeed, nextLine;
        double? lapStart;
        int ticks, judgedTicks, decisions, contacts;
        bool touchedSinceJudged;

        /// <summary>Raised with the seconds of each lap from line to line.</summary>
        public event Action<double> Lapped;

        public RaceCar Car { get; private set; } = new RaceCar(Circuit.All[0], 0, 0, 0);

        /// <summary>Where the car was when the picture that reaches it now was taken.</summary>
        public CarPose LatePose => recentPoses.Count > 0 ? recentPoses.Peek() : Car.Pose;

        /// <summary>Whether the car touched a wall in the last whole decision.</summary>
        public bool TouchedWall { get; private set; }

        public double ContactShare => (double)contacts / Math.Max(decisions, 1);

        /// <summary>Null until the car first crosses the line.</summary>
        public double? SecondsIntoLap => ticks * RaceCar.TickSeconds - lapStart;

        public void Restart(Random dice, Circuit circuit, double wallPenalty)
        {
            judgedDistance = dice.NextDouble() * circuit.Length;
            Car = new RaceCar(circuit, judgedDistance, (2 * dice.NextDouble() - 1) * StartOffset, StartSpeed);
            judgedSpeed = StartSpeed;
            (this.wallPenalty, nextLine, lapStart) = (wallPenalty, circuit.Length, null);
            (ticks, judgedTicks, decisions, contacts) = (0, 0, 0, 0);
            (TouchedWall, touchedSinceJudged) = (false, false);
            recentPoses.Clear();
        }

        /// <summary>Right and throttle are positive. Each control is clamped to -1..1.</summary>
        public void Tick(double steering, double pedal)
        {
            recentPoses.Enqueue(Car.Pose);
            if (recentPoses.Count > CameraDelayTicks) recentPoses.Dequeue();
            touchedSinceJudged |= Car.Drive(Math.Clamp(steering, -1, 1), Math.Clamp(pedal, -1, 1));
            ticks++;
        }

        /// <summary>Closes a decision and returns its reward: progress, less a fine for touching a wall.</summary>
        public double Judge()
        {
            var pose = Car.Pose;
            var progress = pose.Distance - judgedDistance;
            if (pose.Distance >= nextLine)
            {
                var crossing = RaceCar.TickSeconds * (ticks - (ticks - judgedTicks) * (pose.Distance - nextLine) / progress);
                if (lapStart is { } start) Lapped?.Invoke(crossing - start);
                lapStart = crossing;
                nextLine += pose.Circuit.Length;
            }

            (TouchedWall, touchedSinceJudged) = (touchedSinceJudged, false);
            var fine = TouchedWall ? wallPenalty * judgedSpeed * judgedSpeed : 0; // on the speed before the impact
            (judgedDistance, judgedSpeed, judgedTicks) = (pose.Distance, Car.Speed, ticks);
            decisions++;
            if (TouchedWall) contacts++;
            return RewardPerMetre * (progress - fine);
        }
    }
}
