using UnityEngine;

namespace Dojo
{
    /// <summary>Rules use System.Numerics, so that they need no engine.</summary>
    public static class NumericsExtensions
    {
        public static Vector3 ToUnity(this System.Numerics.Vector3 value) => new Vector3(value.X, value.Y, value.Z);

        public static Quaternion ToUnity(this System.Numerics.Quaternion value) => new Quaternion(value.X, value.Y, value.Z, value.W);
    }
}
