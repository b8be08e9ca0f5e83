using System;
using System.IO;
using System.Linq;
using System.Text.Json;
using Unity.MLAgents;
using UnityEngine;

/// <summary>
/// Plays the engine's part: loads --scene, then sends Unity's messages until the trainer quits.
/// With --keys it needs no trainer: it holds each key for a tick, and prints where everything then lies.
/// With --models it needs none either: the models play until each agent has finished an episode, and it prints what they did.
/// With --trials it loads no scene, and prints what ModelTrials finds.
/// </summary>
static class Host
{
    static string Option(string name) => Environment.GetCommandLineArgs().SkipWhile(argument => argument != name).ElementAtOrDefault(1);

    static void Main()
    {
        FinalizerStopper.Start();
#if INFERENCE_ENGINE
        Unity.InferenceEngine.Random.SetSeed(0);
#endif
        if (Option("-logFile") is { } log) Debug.Output = new StreamWriter(log) { AutoFlush = true };
        Application.dataPath = Directory.CreateTempSubdirectory().FullName; // ML-Agents saves its timers there
        try
        {
            if (Option("--trials") is { } trials) Print(ModelTrials.Run(trials));
            else PlayScene();
            Application.Shutdown();
        }
        catch (Exception error)
        {
            Debug.LogError(Describe(error));
            Environment.ExitCode = 1;
        }
        finally
        {
            Directory.Delete(Application.dataPath, recursive: true);
        }
        FinalizerStopper.Exit();
    }

    /// <summary>error.ToString() would read the attributes of every caller, and the stand-ins have none of Unity's.</summary>
    public static string Describe(Exception error)
    {
        error = error.GetBaseException();
        var callers = new System.Diagnostics.StackTrace(error).GetFrames().Select(frame => frame.GetMethod());
        return error.Message + string.Concat(callers.Select(method => $"\n  at {method.DeclaringType}.{method.Name}"));
    }

    static void PlayScene()
    {
        new SceneLoader().Load(Option("--scene"));
        if (Environment.GetCommandLineArgs().Contains("--shared-random")) ShareRandomness();
        foreach (var component in GameObject.AllComponents.ToArray())
        {
            Handler(component, "Awake")?.Invoke();
            Handler(component, "OnEnable")?.Invoke();
        }
        Message("Start")();
        if (Option("--keys") is { } keys) PlayKeys(keys.Split(','));
        else if (Environment.GetCommandLineArgs().Contains("--models")) PlayModels();
        else ServeTrainer();
    }

    static void ShareRandomness()
    {
        var stream = 0;
        foreach (var agent in GameObject.AllComponents.OfType<Agent>())
            agent.GetType().GetProperty("Dice").SetValue(agent, new SharedRandom(stream++));
    }

    static void ServeTrainer()
    {
        if (!Academy.Instance.IsCommunicatorOn) throw new InvalidOperationException("No trainer answered.");
        var tick = Message("FixedUpdate");
        for (; !Application.QuitRequested && Academy.Instance.IsCommunicatorOn; Time.frameCount++) tick();
    }

    static void PlayModels()
    {
        var recorders = GameObject.AllComponents.OfType<Agent>().Select(agent => new PolicyRecorder(agent)).ToArray();
        var tick = Message("FixedUpdate");
        for (; recorders.Any(recorder => recorder.episodeRewards.Count == 0); Time.frameCount++) tick();
        Print(recorders);
    }

    static void PlayKeys(string[] keys)
    {
        var frame = Message("FixedUpdate") + Message("Update") + Message("LateUpdate");
        foreach (var key in keys)
        {
            Input.Held.Clear();
            if (key != "") Input.Held.Add(Enum.Parse<KeyCode>(key));
            frame();
        }
        var poses = GameObject.AllComponents.OfType<Transform>().DistinctBy(transform => transform.name)
            .ToDictionary(transform => transform.name, transform => new
            {
                position = transform.localPosition,
                rotation = transform.localRotation,
                picture = (transform.GetComponent<MeshRenderer>()?.material.mainTexture as Texture2D)?.EncodeToPNG(),
                mesh = transform.GetComponent<MeshFilter>()?.sharedMesh,
            });
        Print(poses);
    }

    static void Print(object value) => Console.WriteLine(JsonSerializer.Serialize(value, new JsonSerializerOptions { IncludeFields = true }));

    static Action Message(string name) =>
        GameObject.AllComponents.Aggregate(() => { }, (Action all, Component component) => all + Handler(component, name));

    static Action Handler(Component component, string name) => SceneLoader.Lineage(component.GetType())
        .Select(type => type.GetMethod(name, SceneLoader.OwnMembers, Type.EmptyTypes))
        .FirstOrDefault(method => method != null)?.CreateDelegate<Action>(component);
}
