using UnityEngine;

namespace Dojo
{
    /// <summary>Puts the walker on its cell. Cells are one unit wide, and the maze is centred on this object.</summary>
    public sealed class MazeView : MonoBehaviour
    {
        const float Middle = (MazeRules.Side - 1) / 2f;

        [SerializeField] MazeAgent agent;
        [SerializeField] Transform walker;

        void LateUpdate()
        {
            int row = agent.Rules.Cell / MazeRules.Side, column = agent.Rules.Cell % MazeRules.Side;
            walker.localPosition = new Vector3(column - Middle, walker.localPosition.y, Middle - row);
        }
    }
}
