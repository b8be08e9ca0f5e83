using System.Collections.Generic;
using UnityEngine;

namespace Dojo
{
    /// <summary>Sweeps a cross-section round the agent's circuit, to make the road, a line or a wall. It shows before Play too.</summary>
    [ExecuteAlways, RequireComponent(typeof(MeshFilter))]
    public sealed class CircuitView : MonoBehaviour
    {
        const int SamplesPerStep = 2;

        [SerializeField] RaceAgent agent;

        [SerializeField, Tooltip("From left to right: x is metres to the left of the centreline, and y is height.")]
        Vector2[] crossSection;

        [SerializeField, Min(SamplesPerStep), Tooltip("A dash is drawn at the start of each period. A lap has 1024 samples.")]
        int dashSamples = Circuit.Samples, periodSamples = Circuit.Samples;

        Circuit shown;
        Mesh mesh;

        void OnEnable()
        {
            mesh = new Mesh { hideFlags = HideFlags.DontSave };
            GetComponent<MeshFilter>().sharedMesh = mesh;
            shown = null;
            LateUpdate();
        }

        void OnDisable() => DestroyImmediate(mesh);

        void OnValidate() => shown = null;

        void LateUpdate()
        {
            if (!agent || shown == agent.Circuit) return;
            shown = agent.Circuit;
            var (vertices, triangles) = (new List<Vector3>(), new List<int>());
            // Each face has vertices of its own, which keeps the edges between faces sharp.
            for (var face = 1; face < crossSection.Length; face++)
            {
                for (var sample = 0; sample <= Circuit.Samples; sample += SamplesPerStep)
                {
                    var left = vertices.Count;
                    foreach (var edge in new[] { crossSection[face - 1], crossSection[face] })
                        vertices.Add(CarView.ToUnity(shown.PointBeside(sample, edge.x), edge.y));
                    if (sample > 0 && (sample - SamplesPerStep) % periodSamples < dashSamples)
                        triangles.AddRange(new[] { left - 2, left, left + 1, left - 2, left + 1, left - 1 });
                }
            }
            mesh.Clear();
            mesh.SetVertices(vertices);
            mesh.SetTriangles(triangles, 0);
            mesh.RecalculateNormals();
        }
    }
}
