using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text.Json;

/// <summary>Given assemblies, Unity's real ones among them, prints the serialized fields of every script.</summary>
static class DescribeScripts
{
    const BindingFlags OwnFields = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

    static void Main(string[] paths)
    {
        var byName = paths.ToDictionary(Path.GetFileNameWithoutExtension);
        AppDomain.CurrentDomain.AssemblyResolve += (_, wanted) =>
            byName.TryGetValue(new AssemblyName(wanted.Name).Name, out var path) ? Assembly.LoadFrom(path) : null;
        var scripts = new[] { "Dojo", "Unity.ML-Agents" }
            .SelectMany(name => Assembly.LoadFrom(byName[name]).GetExportedTypes())
            .Where(type => !type.IsAbstract && Names(type).Contains("MonoBehaviour"))
            .ToDictionary(type => type.FullName, type => new { lineage = Names(type), fields = Fields(type) });
        Console.WriteLine(JsonSerializer.Serialize(scripts));
    }

    static IEnumerable<Type> Lineage(Type type) => type is null ? [] : Lineage(type.BaseType).Prepend(type);

    static string[] Names(Type type) => Lineage(type).Select(ancestor => ancestor.Name).ToArray();

    static Dictionary<string, object> Fields(Type type) => Lineage(type)
        .SelectMany(ancestor => ancestor.GetFields(OwnFields))
        .Where(field => !field.IsInitOnly)
        .Where(field => field.IsPublic || field.CustomAttributes.Any(attribute => attribute.AttributeType.Name == "SerializeField"))
        .ToDictionary(field => field.Name, field => Layout(field.FieldType));

    /// <summary>In the notation of layouts.py.</summary>
    static object Layout(Type type)
    {
        if (type == typeof(string) || type == typeof(int[])) return "text";
        if (type.IsPrimitive || type.IsEnum) return "number";
        if (type.IsArray) return new[] { Layout(type.GetElementType()) };
        if (type.Name == "List`1") return new[] { Layout(type.GenericTypeArguments[0]) };
        return Lineage(type).Any(ancestor => ancestor.FullName == "UnityEngine.Object") ? $"&{type.Name}" : Fields(type);
    }
}
