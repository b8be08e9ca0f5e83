using UnityEngine;

namespace Dojo
{
    /// <summary>Shows the colour screen that the agent's observation is made from, and the score above it.</summary>
    public sealed class ArcadeView : MonoBehaviour
    {
        [SerializeField] ArcadeAgent agent;
        [SerializeField] MeshRenderer screen;

        readonly Picture picture = ArcadeScreen.NewPicture(3);
        PictureTexture texture;

        void Awake() => texture = new PictureTexture(picture);

        void OnDestroy() => texture?.Dispose();

        void LateUpdate()
        {
            ArcadeScreen.Paint(agent.Rules.Frame, picture);
            screen.material.mainTexture = texture.Show();
        }

        void OnGUI()
        {
            if (!Camera.main) return;
            var corner = Camera.main.WorldToScreenPoint(screen.transform.TransformPoint(-0.5f, 0.5f, 0));
            GUI.Label(new Rect(corner.x, Screen.height - corner.y - 22, 200, 22), $"Score {agent.Rules.Score}");
        }
    }
}
