using System;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Sensors;
using UnityEngine;
using Random = UnityEngine.Random;

/// <summary>Steers a point to the middle. The scene times its own steps, whoever answers them.</summary>
public class TimedAgent : Agent
{
    public float StepMilliseconds;
    public int FirstStep, LastStep;

    static readonly Stopwatch Clock = Stopwatch.StartNew();
    static double started;
    static int steps;

    public float X { get; private set; }
    public float Y { get; private set; }

    public override void OnEpisodeBegin() => (X, Y) = (Random.Range(-1f, 1f), Random.Range(-1f, 1f));

    public override void CollectObservations(VectorSensor sensor)
    {
        for (var i = 0; i < 17; i++) sensor.AddObservation(i == 0 ? X : i == 1 ? Y : Random.Range(-1f, 1f));
    }

    public override void OnActionReceived(ActionBuffers actions)
    {
        var due = Clock.Elapsed.TotalMilliseconds + StepMilliseconds;
        X = Mathf.Clamp(X + 0.05f * actions.ContinuousActions[0], -1, 1);
        Y = Mathf.Clamp(Y + 0.05f * actions.ContinuousActions[1], -1, 1);
        AddReward(0.01f * (1 - X * X - Y * Y));
        if (Random.Range(0, 200) == 0) EndEpisode();
        while (Clock.Elapsed.TotalMilliseconds < due) { } // keeps a core busy, as physics does

        if (++steps == FirstStep) started = Clock.Elapsed.TotalSeconds;
        if (steps != LastStep) return;
        var rate = (LastStep - FirstStep) / (Clock.Elapsed.TotalSeconds - started);
        File.WriteAllText(Environment.GetEnvironmentVariable("TIMED_AGENT_FILE"), rate.ToString(CultureInfo.InvariantCulture));
    }
}

/// <summary>A camera of Unity's default size, which shows the point on a gradient.</summary>
public class TimedCamera : SensorComponent, ISensor
{
    const int Size = 84;
    readonly Color32[] pixels = new Color32[Size * Size];
    readonly Texture2D texture = new(Size, Size, TextureFormat.RGB24, false);

    public override ISensor[] CreateSensors() => new ISensor[] { this };

    public byte[] GetCompressedObservation()
    {
        var agent = GetComponent<TimedAgent>();
        int row = (int)(42 + 38 * agent.Y), column = (int)(42 + 38 * agent.X);
        for (var i = 0; i < pixels.Length; i++)
        {
            var lit = Math.Abs(i / Size - row) < 4 && Math.Abs(i % Size - column) < 4;
            pixels[i] = new Color32((byte)(lit ? 255 : 0), (byte)(i / Size), (byte)(i % Size / 8 * 8), 255);
        }
        texture.SetPixels32(pixels);
        return texture.EncodeToPNG();
    }

    public ObservationSpec GetObservationSpec() => ObservationSpec.Visual(3, Size, Size);
    public CompressionSpec GetCompressionSpec() => new(SensorCompressionType.PNG);
    public int Write(ObservationWriter writer) => throw new NotSupportedException();
    public string GetName() => "Camera";
    void ISensor.Update() { }
    void ISensor.Reset() { }
}
