using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using static Dojo.Circuit;

namespace Dojo
{
    /// <summary>
    /// A pinhole camera above the car. Each pixel looks up how far its spot of ground lies from the centreline.
    /// The twin of dojo_sims/race/camera.py.
    /// </summary>
    public static class FrontCamera
    {
        const int Rows = 48, Columns = 64;
        const double Focal = 36, Above = 14, Pitch = Math.PI / 6;
        const double Cell = 0.25;
        const int MapCells = 1472, LevelsPerMetre = 16, Levels = 256;
        static readonly Complex MapCorner = new Complex(-72, -192);
        static readonly byte[] Sky = { 150, 200, 245 };

        // Metres from the centreline, and the colour there.
        static readonly (double Metres, int[] Colour)[] Ground =
        {
            (0, new[] { 124, 124, 130 }),
            (1, new[] { 92, 92, 100 }),
            (HalfWidth - 1.25, new[] { 56, 56, 64 }),
            (HalfWidth - 0.5, new[] { 240, 240, 240 }),
            (HalfWidth + 0.25, new[] { 224, 48, 40 }),
            (HalfWidth + 1.25, new[] { 224, 48, 40 }),
            (HalfWidth + 2.25, new[] { 216, 192, 120 }),
            (16, new[] { 48, 136, 64 }),
        };

        static readonly byte[][] Palette = Enumerable.Range(0, Levels).Select(level => Blend((double)level / LevelsPerMetre)).ToArray();
        static readonly Dictionary<Circuit, byte[]> Maps = new Dictionary<Circuit, byte[]>();

        public static Picture NewPicture() => new Picture(3, Rows, Columns);

        public static void Shoot(CarPose pose, Picture picture)
        {
            if (!Maps.TryGetValue(pose.Circuit, out var map)) Maps[pose.Circuit] = map = Survey(pose.Circuit);
            var (origin, facing) = ((pose.Position - MapCorner) / Cell, pose.Facing);
            for (var row = 0; row < Rows; row++)
            {
                var down = (row + 0.5 - Rows / 2) / Focal;
                var (descent, ahead) = (Math.Sin(Pitch) + down * Math.Cos(Pitch), Math.Cos(Pitch) - down * Math.Sin(Pitch));
                for (var column = 0; column < Columns; column++)
                {
                    var spot = new Complex(ahead, (Columns / 2 - column - 0.5) / Focal) * (Above / descent / Cell) * facing + origin;
                    var colour = descent > 0 ? Palette[map[OnMap(spot.Imaginary) * MapCells + OnMap(spot.Real)]] : Sky;
                    for (var channel = 0; channel < 3; channel++) picture[channel, row, column] = colour[channel];
                }
            }
        }

        // Whatever is off the map lands on its rim, which is all grass.
        static int OnMap(double cell) => (int)Math.Clamp(cell, 0, MapCells - 1);

        /// <summary>The level of each cell's distance from the nearest sample of the centreline.</summary>
        static byte[] Survey(Circuit circuit)
        {
            const int Reach = (int)(Levels / LevelsPerMetre / Cell);
            var map = new byte[MapCells * MapCells];
            Array.Fill(map, (byte)(Levels - 1));
            for (var sample = 0; sample < Samples; sample++)
            {
                var point = (circuit.PointBeside(sample, 0) - MapCorner) / Cell;
                var (x, y) = (point.Real, point.Imaginary);
                for (var row = (int)y - Reach; row <= (int)y + Reach; row++)
                {
                    for (var column = (int)x - Reach; column <= (int)x + Reach; column++)
                    {
                        var (across, along) = (column + 0.5 - x, row + 0.5 - y);
                        var level = Math.Sqrt(across * across + along * along) * Cell * LevelsPerMetre;
                        if (level < map[row * MapCells + column]) map[row * MapCells + column] = (byte)level;
                    }
                }
            }
            return map;
        }

        static byte[] Blend(double metres)
        {
            var next = Array.FindIndex(Ground, stop => stop.Metres > metres);
            var (near, far) = (Ground[next - 1], Ground[next]);
            byte Shade(int from, int to) => (byte)((to - from) / (far.Metres - near.Metres) * (metres - near.Metres) + from + 0.5);
            return near.Colour.Zip(far.Colour, Shade).ToArray();
        }
    }
}
