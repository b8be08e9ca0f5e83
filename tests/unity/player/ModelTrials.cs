using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text.Json;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Inference;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;

/// <summary>Puts models through ML-Agents' check and its model runner, on the inputs that a file gives.</summary>
static class ModelTrials
{
    record Trial(string Model, int[][] Sensors, int ContinuousSize, int[] Branches, bool Deterministic, AgentInput[][] Steps);

    record AgentInput(byte[][] Observations, bool[] Blocked);

    public static object Run(string path) => JsonSerializer.Deserialize<Trial[]>(File.ReadAllText(path)).Select(Attempt).ToArray();

    /// <summary>What the Inspector would show beneath Behavior Parameters.</summary>
    public static string[] Check(ModelAsset model, BrainParameters brain, IEnumerable<ISensor> sensors, bool deterministic) =>
    [
#if BARRACUDA
        .. BarracudaModelParamLoader.CheckModel(ModelLoader.Load(model), brain, [.. sensors], [])
#else
        .. SentisModelParamLoader.CheckModel(ModelLoader.Load(model), brain, [.. sensors], [], 0, BehaviorType.Default, deterministic)
#endif
            .Select(check => check.Message),
    ];

    /// <summary>A model that throws, or of which Unity logs anything, fails its own trial only.</summary>
    static object Attempt(Trial trial)
    {
        var log = UnityEngine.Debug.Output = new StringWriter();
        ChosenActions[][] steps = [];
        try
        {
            steps = Run(trial);
        }
        catch (Exception error)
        {
            log.Write(Host.Describe(error).Replace("\n", ""));
        }
        return new { failedChecks = log.ToString().Split('\n', StringSplitOptions.RemoveEmptyEntries), steps };
    }

    static ChosenActions[][] Run(Trial trial)
    {
        var model = ModelImporter.Import(trial.Model);
        var brain = new BrainParameters { VectorObservationSize = 0, ActionSpec = new ActionSpec(trial.ContinuousSize, trial.Branches) };
        var failedChecks = Check(model, brain, trial.Sensors.Select(shape => Sensor(shape, [])), trial.Deterministic);
        foreach (var check in failedChecks) UnityEngine.Debug.Log(check);
        if (failedChecks.Length > 0) return [];

#if BARRACUDA
        var runner = new ModelRunner(model, brain.ActionSpec, InferenceDevice.Default);
#else
        var runner = new ModelRunner(model, brain.ActionSpec, InferenceDevice.Default, 0, trial.Deterministic);
#endif
        var steps = trial.Steps.Select(agents =>
        {
            for (var id = 0; id < agents.Length; id++)
            {
                var sensors = trial.Sensors.Zip(agents[id].Observations, Sensor);
                runner.PutObservations(new AgentInfo { episodeId = id, discreteActionMasks = agents[id].Blocked }, [.. sensors]);
            }
            runner.DecideBatch();
            return agents.Select((_, id) => new ChosenActions(runner.GetAction(id))).ToArray();
        }).ToArray();
        runner.Dispose();
        return steps;
    }

    static ISensor Sensor(int[] shape, byte[] floats)
    {
        var values = MemoryMarshal.Cast<byte, float>(floats).ToArray();
        if (shape is not [var rows, var size]) return new GivenSensor(shape, values);
        var buffer = new BufferSensor(rows, size, "Buffer");
        foreach (var row in values.Chunk(size)) buffer.AppendObservation(row);
        return buffer;
    }

    /// <summary>A vector or an image.</summary>
    class GivenSensor(int[] shape, float[] values) : ISensor
    {
        /// <summary>In the package's own order.</summary>
#if BARRACUDA
        static (int, int, int) Place(int channel, int row, int column) => (row, column, channel);
#else
        static (int, int, int) Place(int channel, int row, int column) => (channel, row, column);
#endif

        public ObservationSpec GetObservationSpec()
        {
            if (shape is [var size]) return ObservationSpec.Vector(size);
            var (a, b, c) = Place(shape[0], shape[1], shape[2]);
            return ObservationSpec.Visual(a, b, c);
        }

        public int Write(ObservationWriter writer)
        {
            for (var i = 0; i < values.Length; i++)
            {
                if (shape is [_, var height, var width] && Place(i / (height * width), i / width % height, i % width) is var (a, b, c))
                    writer[a, b, c] = values[i];
                else writer[i] = values[i];
            }
            return values.Length;
        }

        public string GetName() => "Given";
        public CompressionSpec GetCompressionSpec() => CompressionSpec.Default();
        public byte[] GetCompressedObservation() => null;
        public void Update() { }
        public void Reset() { }
    }
}

/// <summary>A copy, since ML-Agents uses its buffers again.</summary>
class ChosenActions(ActionBuffers actions)
{
    public float[] continuous { get; } = [.. actions.ContinuousActions.Array];
    public int[] discrete { get; } = [.. actions.DiscreteActions.Array];
}
