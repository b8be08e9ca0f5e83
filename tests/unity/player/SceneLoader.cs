using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.Json.Nodes;
using UnityEngine;

/// <summary>Makes the objects of a scene, given as JSON, and fills their fields as Unity's serializer does.</summary>
class SceneLoader
{
    public const BindingFlags OwnMembers = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

    readonly Dictionary<string, Component> componentsById = new();
    Dictionary<string, ModelAsset> modelsByGuid;

    public static IEnumerable<Type> Lineage(Type type) => type is null ? [] : Lineage(type.BaseType).Prepend(type);

    public void Load(string path)
    {
        var scene = JsonNode.Parse(File.ReadAllText(path));
        Assembly[] assemblies = [Assembly.LoadFrom((string)scene["scripts"]), typeof(Unity.MLAgents.Agent).Assembly, typeof(Component).Assembly];
        modelsByGuid = scene["models"].AsObject().ToDictionary(entry => entry.Key, entry => ModelImporter.Import((string)entry.Value));
        var unfilled = new List<(Component, JsonNode)>();
        foreach (var entry in scene["objects"].AsArray())
        {
            var owner = new GameObject((string)entry["name"]);
            foreach (var part in entry["components"].AsArray())
            {
                var name = (string)part["class"];
                var component = name == nameof(Transform)
                    ? owner.transform
                    : owner.AddComponent(assemblies.Select(assembly => assembly.GetType(name)).First(type => type != null));
                componentsById[(string)part["id"]] = component;
                unfilled.Add((component, part["fields"]));
            }
        }
        foreach (var (component, fields) in unfilled) Fill(component, fields);
    }

    object Fill(object target, JsonNode fields)
    {
        foreach (var (name, value) in fields.AsObject())
        {
            var field = Lineage(target.GetType()).Select(type => type.GetField(name, OwnMembers)).FirstOrDefault(found => found != null)
                ?? throw new MissingFieldException(target.GetType().Name, name);
            field.SetValue(target, Read(value, field.FieldType));
        }
        (target as ISerializationCallbackReceiver)?.OnAfterDeserialize();
        return target;
    }

    object Read(JsonNode value, Type type)
    {
        if (value is JsonArray items)
        {
            var array = Array.CreateInstance(type.GetElementType(), items.Count);
            for (var i = 0; i < items.Count; i++) array.SetValue(Read(items[i], type.GetElementType()), i);
            return array;
        }
        if (value is JsonObject fields)
        {
            if (type == typeof(ModelAsset)) return modelsByGuid.GetValueOrDefault((string)fields["guid"] ?? "");
            // Other assets, and components that only the engine has, are left null.
            return fields.ContainsKey("fileID")
                ? componentsById.GetValueOrDefault((string)fields["fileID"])
                : Fill(Activator.CreateInstance(type, nonPublic: true), fields);
        }
        var text = (string)value;
        if (type == typeof(int[])) return MemoryMarshal.Cast<byte, int>(Convert.FromHexString(text)).ToArray();
        if (type == typeof(bool)) return text == "1";
        return type.IsEnum ? Enum.Parse(type, text) : Convert.ChangeType(text, type, CultureInfo.InvariantCulture);
    }
}
