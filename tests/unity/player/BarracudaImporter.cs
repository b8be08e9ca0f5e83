using System.IO;
using Unity.Barracuda;
using Unity.Barracuda.ONNX;
using UnityEngine;

/// <summary>Makes a model asset of an ONNX file with Barracuda's own importer, set as the Editor sets it.</summary>
public static class ModelImporter
{
    public static NNModel Import(string path)
    {
        var model = new ONNXModelConverter(optimizeModel: true, treatErrorsAsWarnings: false, forceArbitraryBatchSize: true).Convert(path);
        foreach (var warning in model.Warnings) Debug.LogWarning($"{warning.LayerName}: {warning.Message}");
        var saved = new MemoryStream();
        ModelWriter.Save(new BinaryWriter(saved), model);
        return new NNModel { name = Path.GetFileNameWithoutExtension(path), modelData = new NNModelData { Value = saved.ToArray() } };
    }
}
