using System;
using System.Collections.Generic;
using System.Numerics;

namespace Dojo
{
    /// <summary>
    /// A polygon with rounded corners, whose line is where the last corner ends. Points are complex numbers
    /// x + iy in metres, and angles grow to the left. The twin of dojo_sims/race/circuits.py.
    /// </summary>
    public sealed class Circuit
    {
        public const int Samples = 1024;
        public const double HalfWidth = 8;

        /// <summary>Harbour and Quarry come first. The others are randomly made, and the last of them held out.</summary>
        public const int Count = 118, FirstForTraining = 2, CountForTraining = 100;

        public static readonly IReadOnlyList<Circuit> All = MakeAll();

        // One entry more than Samples closes the loop.
        readonly double[] headings = new double[Samples + 1];
        readonly Complex[] centre = new Complex[Samples + 1];
        readonly double spacing;

        Circuit(string name, params (double X, double Y, double Radius)[] corners)
        {
            var points = Array.ConvertAll(corners, corner => new Complex(corner.X, corner.Y));
            Complex Point(int corner) => points[(corner + points.Length) % points.Length];
            Complex SideInto(int corner) => Point(corner) - Point(corner - 1);
            double Turn(int corner) => (SideInto(corner + 1) / SideInto(corner)).Phase;
            double Cut(int corner) => corners[corner].Radius * Math.Tan(Math.Abs(Turn(corner)) / 2); // from the side at either end

            Name = name;
            var last = corners.Length - 1;
            var bends = new List<(double Start, double Length, double Turn)>();
            for (var corner = 0; corner <= last; corner++)
            {
                var start = Length + SideInto(corner).Magnitude - Cut(corner) - Cut(corner == 0 ? last : corner - 1);
                var arc = corners[corner].Radius * Math.Abs(Turn(corner));
                bends.Add((start, arc, Turn(corner)));
                Length = start + arc;
            }

            spacing = Length / Samples;
            for (var sample = 0; sample <= Samples; sample++)
            {
                headings[sample] = SideInto(0).Phase;
                foreach (var bend in bends) headings[sample] += bend.Turn * Math.Clamp((sample * spacing - bend.Start) / bend.Length, 0, 1);
            }

            centre[0] = Point(last) + Cut(last) * Towards(headings[0]);
            for (var sample = 1; sample <= Samples; sample++)
                centre[sample] = centre[sample - 1] + spacing * Towards((headings[sample - 1] + headings[sample]) / 2);
            var gap = centre[Samples] - centre[0];
            for (var sample = 1; sample <= Samples; sample++) centre[sample] -= gap * sample / Samples;
        }

        public string Name { get; }
        public double Length { get; }

        public static Circuit DrawForTraining(Random dice) => All[FirstForTraining + (int)(dice.NextDouble() * CountForTraining)];

        public static Complex Towards(double angle) => Complex.FromPolarCoordinates(1, angle);

        /// <summary>The last sample before a distance from the line, which may count any number of laps.</summary>
        public int SampleAt(double distance) => Wrap((int)Math.Floor(distance / spacing));

        public double CurvatureAt(double distance)
        {
            var sample = SampleAt(distance);
            return (headings[sample + 1] - headings[sample]) / spacing;
        }

        public double HeadingAt(double distance) => headings[SampleAt(distance)] + CurvatureAt(distance) * PastSample(distance);

        /// <summary>The point at a distance from the line, and an offset to the left of the centreline.</summary>
        public Complex PointAt(double distance, double offset)
        {
            var sample = SampleAt(distance);
            var middle = centre[sample] + (centre[sample + 1] - centre[sample]) * (PastSample(distance) / spacing);
            return middle + new Complex(0, offset) * Towards(HeadingAt(distance));
        }

        public Complex PointBeside(int sample, double offset) => centre[Wrap(sample)] + new Complex(0, offset) * Towards(headings[Wrap(sample)]);

        static List<Circuit> MakeAll()
        {
            var all = new List<Circuit>
            {
                new Circuit("Harbour", (270, 0, 18), (270, 38, 18), (175, 48, 40), (160, 135, 28), (85, 150, 60),
                    (50, 105, 30), (-25, 120, 24), (-45, 55, 70), (-20, 0, 35)),
                new Circuit("Quarry", (225, 0, 45), (250, -85, 26), (175, -125, 55), (120, -70, 32), (60, -85, 50),
                    (25, -165, 19), (-15, -150, 19), (5, -75, 65), (-35, 0, 24)),
            };
            var corners = new RandomCorners();
            while (all.Count < Count) all.Add(new Circuit($"Circuit {all.Count}", corners.Next()));
            return all;
        }

        static int Wrap(int sample) => (sample % Samples + Samples) % Samples;

        double PastSample(double distance) => distance - Math.Floor(distance / spacing) * spacing;
    }
}
