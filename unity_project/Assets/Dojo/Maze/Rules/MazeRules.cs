namespace Dojo
{
    public enum Direction { Up, Right, Down, Left }

    /// <summary>A 4x4 maze, its cells numbered row by row from the top left. The twin of dojo_sims/maze.py.</summary>
    public sealed class MazeRules
    {
        public const int Side = 4, Cells = Side * Side, Directions = 4;
        const int Start = 0, Goal = Cells - 1, MaxSteps = 1000;

        static readonly int[] Moves = { -Side, 1, Side, -1 };
        static readonly string[] Exits =
        {
            "RD", "RDL", "L", "D",
            "UD", "URD", "RL", "UL",
            "UD", "UR", "RL", "DL",
            "UR", "RL", "L", "U",
        };

        public int Cell { get; private set; } = Start;
        public int Steps { get; private set; }
        public bool Arrived => Cell == Goal;
        public bool OutOfTime => Steps >= MaxSteps;

        public void Restart() => (Cell, Steps) = (Start, 0);

        public bool IsOpen(Direction direction) => Exits[Cell].Contains("URDL"[(int)direction]);

        /// <summary>Walking into a wall costs a step too.</summary>
        public void Walk(Direction direction)
        {
            if (IsOpen(direction)) Cell += Moves[(int)direction];
            Steps++;
        }
    }
}
