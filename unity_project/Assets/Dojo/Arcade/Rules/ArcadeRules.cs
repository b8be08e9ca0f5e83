using System;

namespace Dojo
{
    public enum PaddleMove { Stay, Left, Right }

    /// <summary>What can be seen of the game, in pixels. Bricks has a bit for each, row by row from the top left.</summary>
    public struct ArcadeFrame
    {
        public int PaddleX, BallX, BallY, Lives;
        public uint Bricks;
    }

    /// <summary>A brick-breaker in whole numbers, frame by frame. The twin of dojo_sims/arcade/rules.py.</summary>
    public sealed class ArcadeRules
    {
        // The layout, in pixels from the top left corner.
        public const int Size = 84, Left = 2, Right = 82, Top = 6, Ball = 4;
        public const int PaddleTop = 78, PaddleWidth = 16, PaddleHeight = 3;
        public const int BricksTop = 16, BrickWidth = 10, BrickHeight = 4, Rows = 4, Columns = 8;
        const int ServeTop = 36;

        // Positions are counted in eighths of a pixel, and speeds in eighths a frame.
        const int Unit = 8, BallFall = 12;
        static readonly int[] PaddleMoves = { 0, -12, 12 };
        static readonly int[] ServeDrifts = { -6, -3, 3, 6 };
        static readonly int[] BounceDrifts = { -9, -6, -3, 3, 6, 9 }; // by the part of the paddle that is hit

        static readonly int[] RowPoints = { 2, 2, 1, 1 };
        const int StartingLives = 3, FirstServeFrames = 32, ServeFrames = 12, MostNoOps = 30, TimeLimitFrames = 2000;

        long dice = 1;
        int paddleX, ballX, ballY, drift, fall, serveWait, frames;
        uint bricks;

        public int Lives { get; private set; }
        public int Score { get; private set; }
        public bool Over => Lives == 0 || bricks == 0;
        public bool OutOfTime => frames >= TimeLimitFrames;
        public ArcadeFrame PreviousFrame { get; private set; }

        public ArcadeFrame Frame =>
            new ArcadeFrame { PaddleX = paddleX / Unit, BallX = ballX / Unit, BallY = ballY / Unit, Lives = Lives, Bricks = bricks };

        public static uint Brick(int row, int column) => 1u << (row * Columns + column);

        /// <summary>The rules have a generator of their own, so that one seed gives the same games in Python.</summary>
        public void Seed(Random random) => dice = random.Next(1, int.MaxValue);

        /// <summary>Starts a new game, and lets 1 to 30 frames pass with no action.</summary>
        public void Restart()
        {
            (bricks, Lives, Score, frames) = (uint.MaxValue, StartingLives, 0, 0);
            paddleX = (Size - PaddleWidth) / 2 * Unit;
            Serve(FirstServeFrames);
            for (var noOps = 1 + Roll(MostNoOps); noOps > 0; noOps--) Advance(PaddleMove.Stay);
        }

        public void Advance(PaddleMove move)
        {
            PreviousFrame = Frame;
            frames++;
            paddleX = Math.Clamp(paddleX + PaddleMoves[(int)move], Left * Unit, (Right - PaddleWidth) * Unit);
            if (--serveWait >= 0) return;

            ballX += drift;
            ballY += fall;
            BounceOffBorder();
            BreakBrick();
            BounceOffPaddle();
            if (ballY <= (Size - Ball) * Unit) return;
            Lives--;
            Serve(ServeFrames);
        }

        void BounceOffBorder()
        {
            var inside = Math.Clamp(ballX, Left * Unit, (Right - Ball) * Unit);
            if (inside != ballX) (ballX, drift) = (inside, -drift);
            if (ballY <= Top * Unit) fall = BallFall;
        }

        /// <summary>The middle of the ball's leading edge breaks the brick that it enters.</summary>
        void BreakBrick()
        {
            var depth = ballY + (fall > 0 ? Ball * Unit : 0) - BricksTop * Unit;
            var row = depth / (BrickHeight * Unit);
            if (depth < 0 || row >= Rows) return;
            var brick = Brick(row, (ballX + (Ball / 2 - Left) * Unit) / (BrickWidth * Unit));
            if ((bricks & brick) == 0) return;
            bricks &= ~brick;
            Score += RowPoints[row];
            fall = -fall;
        }

        void BounceOffPaddle()
        {
            const int Reach = (PaddleWidth + Ball) * Unit;
            var overlap = ballX + Ball * Unit - paddleX;
            if (fall < 0 || ballY < (PaddleTop - Ball) * Unit || overlap <= 0 || overlap >= Reach) return;
            var wobble = Roll(3) - 1; // keeps a rally from repeating itself for ever
            drift = BounceDrifts[overlap * BounceDrifts.Length / Reach] + wobble;
            fall = -BallFall;
        }

        void Serve(int wait)
        {
            (ballX, ballY) = ((Left + Roll(Right - Left - Ball + 1)) * Unit, ServeTop * Unit);
            (drift, fall, serveWait) = (ServeDrifts[Roll(ServeDrifts.Length)], BallFall, wait);
        }

        // Park and Miller's generator.
        int Roll(int sides) => (int)((dice = dice * 48271 % int.MaxValue) % sides);
    }
}
