using UnityEngine;
using Complex = System.Numerics.Complex;

namespace Dojo
{
    public sealed class CarView : MonoBehaviour
    {
        [SerializeField] RaceAgent agent;
        [SerializeField] Transform car;

        /// <summary>The rules' x and y are Unity's x and z.</summary>
        public static Vector3 ToUnity(Complex point, float height) => new Vector3((float)point.Real, height, (float)point.Imaginary);

        /// <summary>The rules' headings turn left from x, and Unity's turn right from z.</summary>
        public static Quaternion ToUnity(double heading, float pitch) =>
            System.Numerics.Quaternion.CreateFromYawPitchRoll((float)(System.Math.PI / 2 - heading), pitch, 0).ToUnity();

        void LateUpdate()
        {
            var pose = agent.Rules.Car.Pose;
            car.localPosition = ToUnity(pose.Position, 0);
            car.localRotation = ToUnity(pose.Heading, 0);
        }
    }
}
