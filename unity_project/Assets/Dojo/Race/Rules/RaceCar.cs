using System;
using System.Numerics;
using static Dojo.Circuit;

namespace Dojo
{
    /// <summary>Where a car is: along a circuit's centreline, to the left of it, and turned in the world.</summary>
    public readonly struct CarPose
    {
        public readonly Circuit Circuit;
        public readonly double Distance, Offset, Heading;

        public CarPose(Circuit circuit, double distance, double offset, double heading) =>
            (Circuit, Distance, Offset, Heading) = (circuit, distance, offset, heading);

        public Complex Position => Circuit.PointAt(Distance, Offset);
        public Complex Facing => Towards(Heading);
    }

    /// <summary>A car with a grip limit, in metres, seconds and radians. The twin of dojo_sims/race/cars.py.</summary>
    public sealed class RaceCar
    {
        public const double TickSeconds = 0.02;
        public const double Grip = 12; // the most that the tyres can accelerate the car, in all directions together
        const double Traction = 7, Power = 170, Drag = 0.0012;
        const double FullLockGrip = 1.1 * Grip; // at speed the lock shrinks until it asks for just too much
        const double YawResponse = 0.25, SlideDamping = 10;
        const double OffsetLimit = HalfWidth - 1, WallScrape = 0.01, WallFriction = 0.5, WallTurn = 0.1;
        static readonly double FullLockCurvature = Math.Tan(Math.PI / 6) / 2.6;

        readonly Circuit circuit;
        double distance, offset, heading;

        public RaceCar(Circuit circuit, double distance, double offset, double speed)
        {
            (this.circuit, this.distance, this.offset) = (circuit, distance, offset);
            (heading, Velocity) = (circuit.HeadingAt(distance), speed);
        }

        public CarPose Pose => new CarPose(circuit, distance, offset, heading);

        /// <summary>Forward + i leftward, like the acceleration.</summary>
        public Complex Velocity { get; private set; }
        public Complex Acceleration { get; private set; }
        public double Speed => Velocity.Magnitude;
        public double YawRate { get; private set; }
        public double Steering { get; private set; }

        /// <summary>Advances one tick, with both controls in -1..1. Returns whether the car touched a wall.</summary>
        public bool Drive(double steering, double pedal)
        {
            Steering = steering;
            var forward = Velocity.Real;
            var tightestCurvature = FullLockGrip / Math.Max(forward * forward, FullLockGrip / FullLockCurvature);
            YawRate += YawResponse * (-steering * forward * tightestCurvature - YawRate);

            var engine = Power / Math.Max(forward, Power / Traction);
            var brakes = Math.Min(forward / TickSeconds, Grip); // they stop the car and never reverse it
            var wanted = new Complex(pedal * (pedal > 0 ? engine : brakes), -SlideDamping * Velocity.Imaginary);
            var tyres = wanted * (Grip / Math.Max(wanted.Magnitude, Grip));
            Acceleration = tyres - Drag * Speed * Velocity;
            Velocity += TickSeconds * Acceleration;

            var trackHeading = circuit.HeadingAt(distance);
            var alongTrack = Velocity * Towards(heading - trackHeading);
            distance += TickSeconds * alongTrack.Real / (1 - circuit.CurvatureAt(distance) * offset);
            offset += TickSeconds * alongTrack.Imaginary;
            var turn = TickSeconds * YawRate;
            heading += turn;
            Velocity *= Towards(-turn); // the body turns, and the motion does not

            var touching = Math.Abs(offset) > OffsetLimit;
            if (touching) MeetWall(trackHeading);
            return touching;
        }

        void MeetWall(double trackHeading)
        {
            var (side, angle) = (Math.Sign(offset), heading - trackHeading);
            var velocity = Velocity * Towards(angle);
            var impact = Math.Max(side * velocity.Imaginary, 0);
            var along = Math.Max((1 - WallScrape) * Math.Abs(velocity.Real) - WallFriction * impact, 0);
            velocity = new Complex(Math.Sign(velocity.Real) * along, velocity.Imaginary - side * impact);
            // There is no reverse gear, so the wall must free a car that drives into it.
            angle -= WallTurn * side * Math.Max(side * Math.Sin(angle), 0);
            (offset, heading) = (side * OffsetLimit, trackHeading + angle);
            Velocity = velocity * Towards(-angle);
        }
    }
}
