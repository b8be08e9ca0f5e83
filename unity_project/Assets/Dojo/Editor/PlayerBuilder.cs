using System.IO;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEngine.SceneManagement;

namespace Dojo
{
    /// <summary>Builds players for --env into Builds/, one for each scene, for the active desktop platform.</summary>
    public static class PlayerBuilder
    {
        [MenuItem("Dojo/Build Player for Open Scene")]
        public static void BuildOpenScene() => Build(SceneManager.GetActiveScene().path);

        /// <summary>In batch mode: -executeMethod Dojo.PlayerBuilder.BuildAll</summary>
        [MenuItem("Dojo/Build Players for All Scenes")]
        public static void BuildAll()
        {
            foreach (var scene in EditorBuildSettings.scenes)
                if (scene.enabled) Build(scene.path);
        }

        static void Build(string scene)
        {
            var name = Path.GetFileNameWithoutExtension(scene);
            var target = EditorUserBuildSettings.activeBuildTarget;
            var extension = target == BuildTarget.StandaloneOSX ? "app" : target == BuildTarget.StandaloneLinux64 ? "x86_64" : "exe";
            var report = BuildPipeline.BuildPlayer(new[] { scene }, $"Builds/{name}/{name}.{extension}", target, BuildOptions.None);
            if (report.summary.result != BuildResult.Succeeded) throw new BuildFailedException($"{name} did not build.");
        }
    }
}
