// The Editor's classes that PlayerBuilder uses, in the state that the arguments name. Each build prints a line.
using System;
using System.Linq;

static class State
{
    public static string[] Words;

    public static bool Has(string word) => Words.Contains(word);

    static void Main(string[] words)
    {
        Words = words;
        try
        {
            if (Has("all")) Dojo.PlayerBuilder.BuildAll();
            else Dojo.PlayerBuilder.BuildOpenScene();
        }
        catch (UnityEditor.Build.BuildFailedException error)
        {
            Console.WriteLine(error.Message);
        }
    }
}

namespace UnityEngine
{
    static class Application { public static bool isBatchMode => State.Has("batch"); }
}

namespace UnityEngine.SceneManagement
{
    record Scene(string path);

    static class SceneManager { public static Scene GetActiveScene() => new(State.Has("untitled") ? "" : "Assets/Open.unity"); }
}

namespace UnityEditor
{
    enum BuildTarget { StandaloneWindows, StandaloneWindows64, StandaloneOSX, StandaloneLinux64, Android, WebGL }

    enum BuildOptions { None }

    class MenuItem(string name) : Attribute { }

    record EditorBuildSettingsScene(string path, bool enabled);

    static class EditorApplication { public static bool isPlayingOrWillChangePlaymode => State.Has("playing"); }

    static class EditorUserBuildSettings { public static BuildTarget activeBuildTarget => Enum.Parse<BuildTarget>(State.Words[0]); }

    static class EditorBuildSettings
    {
        public static EditorBuildSettingsScene[] scenes => [new("Assets/A.unity", false), new("Assets/B.unity", !State.Has("unticked"))];
    }

    static class BuildPipeline
    {
        public static Build.Reporting.BuildReport BuildPlayer(string[] scenes, string path, BuildTarget target, BuildOptions options)
        {
            Console.WriteLine($"{scenes.Single()} to {path}");
            return new(new(Build.Reporting.BuildResult.Succeeded));
        }
    }
}

namespace UnityEditor.SceneManagement
{
    static class EditorSceneManager { public static bool SaveCurrentModifiedScenesIfUserWantsTo() => !State.Has("cancels"); }
}

namespace UnityEditor.Build
{
    class BuildFailedException(string message) : Exception(message) { }
}

namespace UnityEditor.Build.Reporting
{
    enum BuildResult { Succeeded }

    record BuildSummary(BuildResult result);

    record BuildReport(BuildSummary summary);
}
