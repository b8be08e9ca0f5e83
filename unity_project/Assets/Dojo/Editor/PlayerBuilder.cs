using System.IO;
using System.Linq;
using UnityEditor;
using UnityEditor.Build;
using UnityEditor.Build.Reporting;
using UnityEditor.SceneManagement;
using UnityEngine;
using UnityEngine.SceneManagement;

namespace Dojo
{
    /// <summary>Builds players for --env into Builds/, one for each scene, for the active desktop platform.</summary>
    public static class PlayerBuilder
    {
        [MenuItem("Dojo/Build Player for Open Scene")]
        public static void BuildOpenScene()
        {
            if (!Prepare(out var extension)) return;
            var scene = SceneManager.GetActiveScene().path;
            if (string.IsNullOrEmpty(scene)) throw new BuildFailedException("The open scene has no file. Save it first.");
            Build(scene, extension);
        }

        /// <summary>In batch mode: -executeMethod Dojo.PlayerBuilder.BuildAll</summary>
        [MenuItem("Dojo/Build Players for All Scenes")]
        public static void BuildAll()
        {
            if (!Prepare(out var extension)) return;
            var scenes = EditorBuildSettings.scenes.Where(scene => scene.enabled).ToArray();
            if (scenes.Length == 0) throw new BuildFailedException("No scene is ticked in File > Build Profiles > Scene List.");
            foreach (var scene in scenes) Build(scene.path, extension);
        }

        /// <summary>A build reads scenes from disk, so this offers to save them. False if the user cancels.</summary>
        static bool Prepare(out string extension)
        {
            if (EditorApplication.isPlayingOrWillChangePlaymode) throw new BuildFailedException("Leave Play mode first.");
            extension = EditorUserBuildSettings.activeBuildTarget switch
            {
                BuildTarget.StandaloneWindows or BuildTarget.StandaloneWindows64 => "exe",
                BuildTarget.StandaloneOSX => "app",
                BuildTarget.StandaloneLinux64 => "x86_64",
                var other => throw new BuildFailedException(
                    $"A trainer cannot start a player for {other}. Switch to Windows, macOS or Linux in File > Build Profiles."),
            };
            return Application.isBatchMode || EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo();
        }

        static void Build(string scene, string extension)
        {
            var name = Path.GetFileNameWithoutExtension(scene);
            var target = EditorUserBuildSettings.activeBuildTarget;
            var report = BuildPipeline.BuildPlayer(new[] { scene }, $"Builds/{name}/{name}.{extension}", target, BuildOptions.None);
            if (report.summary.result != BuildResult.Succeeded) throw new BuildFailedException($"{name} did not build.");
        }
    }
}
