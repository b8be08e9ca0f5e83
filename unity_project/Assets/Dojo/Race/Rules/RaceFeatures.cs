using System;
using System.Collections.Generic;
using System.Numerics;
using static Dojo.Circuit;

namespace Dojo
{
    /// <summary>The features of Imamura et al. (2021), scaled to about unit size. The twin of dojo_sims/race/features.py.</summary>
    public static class RaceFeatures
    {
        public const int TrackCount = 27, CarCount = 11;
        const int Rays = 13, Curvatures = 10;
        const double RayStep = Math.PI / 12, Range = 100, NearestCurvature = 40, FarthestCurvature = 120;
        const double RangeUnit = 50, CurvatureUnit = 0.04, AngleUnit = 0.5, SpeedUnit = 30, SlideUnit = 3;

        // Rays meet the walls as straight panels, and only the panels near the car can be in range.
        const int PanelSamples = 5, PanelsBehind = 28, Posts = 58;

        /// <summary>Ranges from left to right, the two edges, lateral error, heading, and curvatures ahead.</summary>
        public static IEnumerable<double> OfTrack(CarPose pose)
        {
            var (left, right) = (WallPosts(pose, HalfWidth), WallPosts(pose, -HalfWidth));
            for (var index = 0; index < Rays; index++)
            {
                var ray = Towards(Math.PI / 2 - index * RayStep);
                yield return Math.Min(RangeTo(left, ray), RangeTo(right, ray)) / RangeUnit;
            }

            var offset = pose.Offset / HalfWidth;
            yield return 1 - offset;
            yield return 1 + offset;
            yield return offset;
            yield return Math.IEEERemainder(pose.Heading - pose.Circuit.HeadingAt(pose.Distance), 2 * Math.PI) / AngleUnit;
            for (var index = 0; index < Curvatures; index++)
            {
                var ahead = NearestCurvature + (FarthestCurvature - NearestCurvature) * index / (Curvatures - 1);
                yield return pose.Circuit.CurvatureAt(pose.Distance + ahead) / CurvatureUnit;
            }
        }

        /// <summary>Velocity, acceleration and angular velocity as (forward, left, up), wall contact and steering.</summary>
        public static IEnumerable<double> OfCar(RaceCar car, bool touchedWall) => new[]
        {
            car.Velocity.Real / SpeedUnit, car.Velocity.Imaginary / SlideUnit, 0,
            car.Acceleration.Real / RaceCar.Grip, car.Acceleration.Imaginary / RaceCar.Grip, 0,
            0, 0, car.YawRate,
            touchedWall ? 1 : 0,
            car.Steering,
        };

        /// <summary>The nearby posts of one wall, as forward + i leftward of the car.</summary>
        static Complex[] WallPosts(CarPose pose, double offset)
        {
            var first = pose.Circuit.SampleAt(pose.Distance) / PanelSamples - PanelsBehind;
            var (position, unturn) = (pose.Position, Complex.Conjugate(pose.Facing));
            var posts = new Complex[Posts];
            for (var post = 0; post < Posts; post++)
                posts[post] = (pose.Circuit.PointBeside((first + post) * PanelSamples, offset) - position) * unturn;
            return posts;
        }

        static double RangeTo(Complex[] posts, Complex ray)
        {
            var nearest = Range;
            for (var post = 1; post < posts.Length; post++)
            {
                // Turned so that the ray runs along the real axis, which a panel crosses if its ends lie on either side.
                var (from, to) = (posts[post - 1] * Complex.Conjugate(ray), posts[post] * Complex.Conjugate(ray));
                if ((from.Imaginary > 0) == (to.Imaginary > 0)) continue;
                var along = from.Real + (to.Real - from.Real) * from.Imaginary / (from.Imaginary - to.Imaginary);
                if (along > 0) nearest = Math.Min(nearest, along);
            }
            return nearest;
        }
    }
}
