using System;
using System.Numerics;

namespace Dojo
{
    /// <summary>
    /// A ball drops on to the top of a tilting cube, then rolls without slipping until it passes an edge.
    /// The cube turns about its centre, the origin. The twin of dojo_sims/ball.py.
    /// </summary>
    public sealed class BallRules
    {
        const float TickSeconds = 0.02f, Degree = MathF.PI / 180;
        const float HalfSide = 2.5f, Bound = 3, DropHeight = 3.5f, StartSpread = 1.5f;
        const float StartTilt = 10 * Degree, TiltPerTick = 2 * Degree;
        const float RollingShare = 5f / 7; // the rest of a push spins a solid ball
        static readonly float MaxTilt = 2 * MathF.Asin(0.25f);

        float aboutZ, aboutX, gravity;
        int ticks;
        bool landed;
        Vector3 position, velocity;

        public float Radius { get; private set; } = 0.5f;
        public Vector3 Position => position;
        public Vector3 Velocity => velocity;
        public bool Dropped => Math.Abs(position.X) > Bound || Math.Abs(position.Z) > Bound;

        public Quaternion Rotation =>
            Quaternion.CreateFromAxisAngle(Vector3.UnitX, aboutX) * Quaternion.CreateFromAxisAngle(Vector3.UnitZ, aboutZ);

        public void Restart(Random dice, float diameter, float gravity)
        {
            float Spread(float reach) => (float)(2 * dice.NextDouble() - 1) * reach;

            (Radius, this.gravity, ticks, landed) = (diameter / 2, gravity, 0, false);
            (aboutZ, aboutX) = (Spread(StartTilt), Spread(StartTilt));
            position = new Vector3(Spread(StartSpread), DropHeight + Radius, Spread(StartSpread));
            velocity = Vector3.Zero;
        }

        /// <summary>Advances one physics tick. Each turn is clamped to -1..1.</summary>
        public void Tick(float turnAboutZ, float turnAboutX)
        {
            aboutZ = Turn(aboutZ, turnAboutZ);
            aboutX = Turn(aboutX, turnAboutX);
            var normal = Vector3.Transform(Vector3.UnitY, Rotation);
            ticks++;
            if (landed)
            {
                Roll(normal, gravity * TickSeconds);
                return;
            }

            var seconds = ticks * TickSeconds;
            position.Y = DropHeight + Radius - gravity * seconds * seconds / 2;
            velocity.Y = -gravity * seconds;
            landed = position.Y <= RestingHeight(normal);
            if (landed) Roll(normal, -velocity.Y);
        }

        static float Turn(float angle, float turn) => Math.Clamp(angle + Math.Clamp(turn, -1, 1) * TiltPerTick, -MaxTilt, MaxTilt);

        /// <summary>The face stops the ball's downward speed, and its slope turns some of that into rolling.</summary>
        void Roll(Vector3 normal, float downwardSpeed)
        {
            velocity += normal * (normal.Y * downwardSpeed * RollingShare);
            velocity.Y = -(normal.X * velocity.X + normal.Z * velocity.Z) / normal.Y;
            position += velocity * TickSeconds;
            position.Y = RestingHeight(normal);
        }

        float RestingHeight(Vector3 normal) => (HalfSide + Radius - normal.X * position.X - normal.Z * position.Z) / normal.Y;
    }
}
