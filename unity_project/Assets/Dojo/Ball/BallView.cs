using UnityEngine;

namespace Dojo
{
    public sealed class BallView : MonoBehaviour
    {
        [SerializeField] BallAgent agent;
        [SerializeField] Transform cube;
        [SerializeField] Transform ball;

        void LateUpdate()
        {
            cube.localRotation = agent.Rules.Rotation.ToUnity();
            ball.localPosition = agent.Rules.Position.ToUnity();
            ball.localScale = Vector3.one * (2 * agent.Rules.Radius);
        }
    }
}
