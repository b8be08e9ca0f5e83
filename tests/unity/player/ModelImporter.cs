using System;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Text.Json.Nodes;
using Unity.InferenceEngine;

/// <summary>
/// Makes a model asset of the layers that engine_model.py lists. Only the Editor can read ONNX, but what its
/// importer does next is in every player: validating, optimising and serializing.
/// </summary>
public static class ModelImporter
{
    public static ModelAsset Import(string path)
    {
        var description = JsonNode.Parse(File.ReadAllText(path));
        var model = new Model { ProducerName = "", symbolicDimNames = ["batch"] };
        foreach (var input in description["inputs"].AsArray())
        {
            var shape = new DynamicTensorShape(input["shape"].Deserialize<int[]>()) { [0] = DynamicTensorDim.Param(0) };
            model.AddInput((string)input["name"], (int)input["index"], DataType.Float, shape);
        }
        foreach (var constant in description["constants"].AsArray()) model.AddConstant(ReadConstant(constant));
        foreach (var layer in description["layers"].AsArray()) model.AddLayer(ReadLayer(layer));
        foreach (var (name, index) in description["outputs"].AsObject()) model.AddOutput(name, (int)index);

        model = ModelValidator.ValidateModel(model);
        ModelOptimizer.OptimizeModel(ref model);
        ModelWriter.SaveModel(model, out var graph, out var weights);
        return new ModelAsset
        {
            name = Path.GetFileNameWithoutExtension(path),
            modelAssetData = new ModelAssetData { value = graph },
            modelWeightsChunks = [.. weights.Select(chunk => new ModelAssetWeightsData { value = chunk })],
        };
    }

    static Constant ReadConstant(JsonNode constant)
    {
        var (index, shape) = ((int)constant["index"], new TensorShape(constant["shape"].Deserialize<int[]>()));
        var bytes = Convert.FromBase64String((string)constant["values"]);
        return (bool)constant["floats"]
            ? new Constant(index, shape, MemoryMarshal.Cast<byte, float>(bytes).ToArray())
            : new Constant(index, shape, MemoryMarshal.Cast<byte, int>(bytes).ToArray());
    }

    static Layer ReadLayer(JsonNode layer)
    {
        var constructor = typeof(Layer).Assembly.GetType($"Unity.InferenceEngine.Layers.{layer["type"]}", throwOnError: true).GetConstructors().Single();
        var arguments = layer["arguments"].AsArray().Zip(constructor.GetParameters(), (value, parameter) => ReadArgument(value, parameter.ParameterType));
        return (Layer)constructor.Invoke([.. arguments]);
    }

    // The serializer would read an enum's attributes, for which there are no stand-ins.
    static object ReadArgument(JsonNode value, Type type) => type.IsEnum ? Enum.ToObject(type, (int)value) : value.Deserialize(type);
}
