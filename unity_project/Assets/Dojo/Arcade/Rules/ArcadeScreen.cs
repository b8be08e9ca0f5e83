using System;
using static Dojo.ArcadeRules;

namespace Dojo
{
    /// <summary>Draws the game in colour, and in grey for the agent. The twin of dojo_sims/arcade/screen.py.</summary>
    public sealed class ArcadeScreen
    {
        const int LifeTop = 2, LifeSize = 2, LifePitch = 4;
        static readonly byte[] Black = { 0, 0, 0 }, BorderColour = { 70, 76, 96 }, LifeColour = { 255, 200, 120 };
        static readonly byte[] PaddleColour = { 110, 220, 255 }, BallColour = { 255, 255, 255 };

        static readonly byte[][] RowColours =
        {
            new byte[] { 214, 56, 72 },
            new byte[] { 226, 118, 40 },
            new byte[] { 56, 168, 84 },
            new byte[] { 64, 104, 226 },
        };

        readonly Picture previous = NewPicture(3), latest = NewPicture(3);

        public static Picture NewPicture(int channels) => new Picture(channels, Size, Size);

        public static void Paint(ArcadeFrame frame, Picture screen)
        {
            screen.Fill(0, 0, Size, Size, BorderColour);
            screen.Fill(Left, Top, Right - Left, Size - Top, Black);
            for (var life = 0; life < frame.Lives; life++) screen.Fill(Left + life * LifePitch, LifeTop, LifeSize, LifeSize, LifeColour);
            for (var row = 0; row < Rows; row++)
                for (var column = 0; column < Columns; column++)
                    if ((frame.Bricks & Brick(row, column)) != 0)
                        screen.Fill(Left + column * BrickWidth, BricksTop + row * BrickHeight, BrickWidth - 1, BrickHeight - 1, RowColours[row]);
            screen.Fill(frame.PaddleX, PaddleTop, PaddleWidth, PaddleHeight, PaddleColour);
            screen.Fill(frame.BallX, frame.BallY, Ball, Ball, BallColour);
        }

        /// <summary>The luminance of the maximum of the last two frames, as in Mnih et al. (2015).</summary>
        public void Preprocess(ArcadeRules rules, Picture grey)
        {
            Paint(rules.PreviousFrame, previous);
            Paint(rules.Frame, latest);
            for (var row = 0; row < Size; row++)
            {
                for (var column = 0; column < Size; column++)
                {
                    int Brightest(int channel) => Math.Max(previous[channel, row, column], latest[channel, row, column]);
                    grey[0, row, column] = (byte)((299 * Brightest(0) + 587 * Brightest(1) + 114 * Brightest(2) + 500) / 1000);
                }
            }
        }
    }
}
