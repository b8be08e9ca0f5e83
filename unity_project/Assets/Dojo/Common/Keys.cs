using UnityEngine;

namespace Dojo
{
    /// <summary>The arrow keys, or WASD, as -1, 0 or 1.</summary>
    public static class Keys
    {
        public static int Horizontal => Held(KeyCode.RightArrow, KeyCode.D) - Held(KeyCode.LeftArrow, KeyCode.A);
        public static int Vertical => Held(KeyCode.UpArrow, KeyCode.W) - Held(KeyCode.DownArrow, KeyCode.S);

        static int Held(KeyCode arrow, KeyCode letter) => Input.GetKey(arrow) || Input.GetKey(letter) ? 1 : 0;
    }
}
