using System;
using System.Linq;
using System.Numerics;

namespace Dojo
{
    /// <summary>
    /// The corners of randomly made circuits, always in the same series. They run anticlockwise and clockwise in turns.
    /// The twin of dojo_sims/race/random_corners.py.
    /// </summary>
    public sealed class RandomCorners
    {
        const int FewestLobes = 2, MostLobes = 4;
        const double TightestRadius = 16, WidestRadius = 80;
        const double ShortestLap = 740, LongestLap = 900;
        const long Modulus = int.MaxValue, Multiplier = 48271; // of the minimal standard generator
        static readonly Complex Middle = new Complex(112, -8); // of the ground map

        // The least and the most for each of a lobe's three corners: metres from the middle, and shares of the way round.
        static readonly (double, double)[] Reaches = { (20, 130), (90, 165), (90, 165) }, Gaps = { (0.4, 2), (0.4, 2), (0.3, 2) };

        long state = 123456789;
        int direction = -1;

        public (double X, double Y, double Radius)[] Next()
        {
            direction = -direction;
            while (true)
                if (Rounded(Polygon()) is { } corners) return corners;
        }

        double Draw() => (double)(state = state * Multiplier % Modulus) / Modulus;

        /// <summary>Its points go once round the middle, so no two sides cross. A lobe has one near and two far.</summary>
        Complex[] Polygon()
        {
            var count = 3 * (FewestLobes + (int)(Draw() * (MostLobes + 1 - FewestLobes)));
            var (angles, points, total) = (new double[count], new Complex[count], 0.0);
            for (var index = 0; index < count; index++) angles[index] = total += Within(Gaps[index % 3], Math.Pow(Draw(), 2));
            var step = direction * 2 * Math.PI / total;
            for (var index = 0; index < count; index++)
                points[index] = Middle + Complex.FromPolarCoordinates(Within(Reaches[index % 3], Draw()), step * angles[index]);
            return points;
        }

        static double Within((double Least, double Most) range, double share) => range.Least + (range.Most - range.Least) * share;

        /// <summary>Null if a bend would be too tight, or the lap too short or too long.</summary>
        (double X, double Y, double Radius)[] Rounded(Complex[] points)
        {
            Complex Point(int corner) => points[(corner + 2 * points.Length) % points.Length];
            Complex SideInto(int corner) => Point(corner) - Point(corner - 1);
            double Turn(int corner) => Math.Abs((SideInto(corner + 1) / SideInto(corner)).Phase);
            double Cut(int corner) => Math.Tan(Turn(corner) / 2); // from a side, for each metre of radius
            double Widest(int side) => SideInto(side).Magnitude / (Cut(side - 1) + Cut(side));

            if (Enumerable.Range(0, points.Length).Min(Widest) < TightestRadius) return null;
            var corners = new (double X, double Y, double Radius)[points.Length];
            var length = 0.0;
            for (var corner = 0; corner < points.Length; corner++)
            {
                var wanted = TightestRadius * Math.Pow(WidestRadius / TightestRadius, Draw());
                var radius = Math.Min(wanted, Math.Min(Widest(corner), Widest(corner + 1)));
                corners[corner] = (points[corner].Real, points[corner].Imaginary, radius);
                length += SideInto(corner).Magnitude + radius * (Turn(corner) - 2 * Cut(corner));
            }
            return length >= ShortestLap && length <= LongestLap ? corners : null;
        }
    }
}
