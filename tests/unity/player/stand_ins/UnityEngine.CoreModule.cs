// The engine's core is native code. This stands in at run time for the little of it that ML-Agents and our
// scripts call. Scripts are never compiled against it.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;

namespace UnityEngine
{
    public enum HideFlags { None }

    public enum LogType { Error }

    public enum StackTraceLogType { None }

    public enum RuntimePlatform { LinuxPlayer = 13 }

    public enum KeyCode { Space = 32, A = 97, D = 100, S = 115, W = 119, UpArrow = 273, DownArrow, RightArrow, LeftArrow }

    public interface ISerializationCallbackReceiver
    {
        void OnBeforeSerialize();
        void OnAfterDeserialize();
    }

    public class Object
    {
        static int count;
        readonly int id = ++count;

        public string name { get; set; } = "";
        public HideFlags hideFlags { get; set; }
        public int GetInstanceID() => id;
        public override int GetHashCode() => id;
        public override bool Equals(object other) => ReferenceEquals(this, other);
        public static bool operator ==(Object a, Object b) => ReferenceEquals(a, b);
        public static bool operator !=(Object a, Object b) => !ReferenceEquals(a, b);
        public static implicit operator bool(Object value) => value is not null;
        public static void Destroy(Object value) { }
        public static void DestroyImmediate(Object value) { }
        public static void DontDestroyOnLoad(Object value) { }
    }

    public class ScriptableObject : Object
    {
        public static T CreateInstance<T>() where T : ScriptableObject => Activator.CreateInstance<T>();
    }

    public class GameObject : Object
    {
        public static readonly List<Component> AllComponents = new();
        internal readonly List<Component> components = new();

        public GameObject(string name)
        {
            this.name = name;
            transform = AddComponent<Transform>();
        }

        public Transform transform { get; }
        public T GetComponent<T>() => components.OfType<T>().FirstOrDefault();
        public T AddComponent<T>() where T : Component => (T)AddComponent(typeof(T));

        public Component AddComponent(Type type)
        {
            var component = (Component)Activator.CreateInstance(type, nonPublic: true);
            (component.gameObject, component.name) = (this, name);
            components.Add(component);
            AllComponents.Add(component);
            return component;
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => gameObject.transform;
        public T GetComponent<T>() => gameObject.GetComponent<T>();
        public T[] GetComponents<T>() => gameObject.components.OfType<T>().ToArray();
        public T[] GetComponentsInChildren<T>() => [.. GetComponents<T>(), .. transform.m_Children.SelectMany(child => child.GetComponentsInChildren<T>())];
    }

    public class Transform : Component
    {
        // Named as in scene files, from which they are filled.
        internal Transform[] m_Children = [];
        Vector3 m_LocalPosition, m_LocalScale;
        Quaternion m_LocalRotation;

        public Vector3 localPosition { get => m_LocalPosition; set => m_LocalPosition = value; }
        public Vector3 localScale { get => m_LocalScale; set => m_LocalScale = value; }
        public Quaternion localRotation { get => m_LocalRotation; set => m_LocalRotation = value; }

        // Right only while every parent lies unturned at the origin, as those of cameras and areas do.
        public Vector3 position { get => localPosition; set => localPosition = value; }
        public Quaternion rotation { get => localRotation; set => localRotation = value; }
    }

    public class Behaviour : Component
    {
        public bool enabled { get; set; } = true;
    }

    public class MonoBehaviour : Behaviour { }

    public static class Resources
    {
        public static T[] FindObjectsOfTypeAll<T>() where T : Object => [];
    }

    public static class Application
    {
        public static event Action quitting;
        public static bool QuitRequested { get; private set; }
        public static bool isEditor => false;
        public static bool isMobilePlatform => false;
        public static bool isConsolePlatform => false;
        public static RuntimePlatform platform => RuntimePlatform.LinuxPlayer;
        public static string unityVersion => "stand-in";
        public static string dataPath { get; set; }
        public static int targetFrameRate { get; set; }
        public static void Quit() => QuitRequested = true;
        public static void Quit(int code) => (Environment.ExitCode, QuitRequested) = (code, true);
        public static void Shutdown() => quitting?.Invoke();
        public static StackTraceLogType GetStackTraceLogType(LogType kind) => default;
        public static void SetStackTraceLogType(LogType kind, StackTraceLogType trace) { }
    }

    public static class Debug
    {
        public static TextWriter Output = Console.Error;

        public static bool isDebugBuild => false;
        public static void Log(object message) => Output.WriteLine(message);
        public static void LogWarning(object message) => Log($"WARNING {message}");
        public static void LogWarning(object message, Object about) => LogWarning(message);
        public static void LogWarningFormat(string format, params object[] values) => LogWarning(string.Format(format, values));
        public static void LogError(object message) => Log($"ERROR {message}");
        public static void Assert(bool condition) => Assert(condition, "assertion failed");
        public static void AssertFormat(bool condition, string format, params object[] values) => Assert(condition, string.Format(format, values));

        public static void Assert(bool condition, string message)
        {
            if (!condition) LogError(message);
        }
    }

    public static class Random
    {
        public readonly record struct State(System.Random Stream);

        public static State state { get; set; } = new(new(0));
        public static float value => state.Stream.NextSingle();
        public static void InitState(int seed) => state = new(new(seed));
        public static int Range(int low, int high) => state.Stream.Next(low, high);
        public static float Range(float low, float high) => low + (high - low) * value;
    }

    public static class Screen
    {
        public static void SetResolution(int width, int height, bool fullscreen) { }
    }

    public static class QualitySettings
    {
        public static void SetQualityLevel(int level, bool applyExpensiveChanges) { }
    }

    public static class Time
    {
        public static float realtimeSinceStartup => 0;
        public static float timeScale { get; set; }
        public static int captureFramerate { get; set; }
        public static int frameCount { get; set; }
    }

    public struct Mathf
    {
        public static readonly float Epsilon = float.Epsilon;

        public static bool Approximately(float a, float b) => Math.Abs(a - b) <= 1e-6f * Math.Max(Math.Abs(a), Math.Abs(b));
        public static int Max(int a, int b) => Math.Max(a, b);
        public static float Max(float a, float b) => Math.Max(a, b);
        public static int Min(int a, int b) => Math.Min(a, b);
        public static float Min(float a, float b) => Math.Min(a, b);
        public static int Clamp(int value, int low, int high) => Math.Clamp(value, low, high);
        public static float Clamp(float value, float low, float high) => Math.Clamp(value, low, high);
        public static float Abs(float value) => Math.Abs(value);
        public static int Abs(int value) => Math.Abs(value);
        public static float Sign(float value) => value < 0 ? -1 : 1;
        public static float Round(float value) => MathF.Round(value);
        public static float Exp(float value) => MathF.Exp(value);
        public static float Pow(float value, float power) => MathF.Pow(value, power);
        public static float Sin(float value) => MathF.Sin(value);
        public static float Cos(float value) => MathF.Cos(value);
        public static float Tan(float value) => MathF.Tan(value);
        public static float Asin(float value) => MathF.Asin(value);
        public static float Acos(float value) => MathF.Acos(value);
        public static float Atan(float value) => MathF.Atan(value);
        public static float Ceil(float value) => MathF.Ceiling(value);
        public static float Floor(float value) => MathF.Floor(value);
        public static float Log(float value) => MathF.Log(value);
        public static float Sqrt(float value) => MathF.Sqrt(value);
        public static int CeilToInt(float value) => (int)Ceil(value);
        public static int FloorToInt(float value) => (int)Floor(value);
        public static int RoundToInt(float value) => (int)MathF.Round(value);

        public static int ClosestPowerOfTwo(int value)
        {
            var above = (int)System.Numerics.BitOperations.RoundUpToPowerOf2((uint)value);
            return value - above / 2 < above - value ? above / 2 : above;
        }
    }

    public struct Vector3(float x, float y, float z)
    {
        public float x = x, y = y, z = z;

        public float magnitude => MathF.Sqrt(x * x + y * y + z * z);
        public static Vector3 zero => default;
        public static Vector3 one => new(1, 1, 1);
        public static Vector3 right => new(1, 0, 0);
        public static Vector3 operator +(Vector3 a, Vector3 b) => new(a.x + b.x, a.y + b.y, a.z + b.z);
        public static Vector3 operator -(Vector3 a, Vector3 b) => new(a.x - b.x, a.y - b.y, a.z - b.z);
        public static Vector3 operator *(Vector3 a, float scale) => new(a.x * scale, a.y * scale, a.z * scale);
    }

    public struct Quaternion(float x, float y, float z, float w)
    {
        public float x = x, y = y, z = z, w = w;
    }

    public struct Vector2(float x, float y)
    {
        public float x = x, y = y;
    }

    public struct Vector4
    {
        public float x, y, z, w;
    }

    public struct Color32(byte r, byte g, byte b, byte a)
    {
        public byte r = r, g = g, b = b, a = a;
    }

    public enum TextureFormat { RGB24 = 3 }

    public enum FilterMode { Point }

    public enum TextureWrapMode { Repeat, Clamp }

    public class Texture : Object
    {
        public virtual int width { get; init; }
        public virtual int height { get; init; }
        public FilterMode filterMode { get; set; }
        public TextureWrapMode wrapMode { get; set; }
    }

    public class Texture2D : Texture
    {
        readonly Color32[] pixels;

        public Texture2D(int width, int height, TextureFormat format, bool mipChain) =>
            (this.width, this.height, pixels) = (width, height, new Color32[width * height]);

        public Color32[] GetPixels32() => (Color32[])pixels.Clone();
        public void SetPixels32(Color32[] colours) => colours.CopyTo(pixels, 0);
        public void Apply() { }
    }

    public class ComputeBuffer { }

    public class SystemInfo
    {
        public static bool supportsComputeShaders => false;
        public static bool supportsAsyncGPUReadback => false;
        public static string graphicsDeviceVendor => "";
        public static string graphicsDeviceName => "";
        public static string operatingSystem => "Linux";
        public static Rendering.GraphicsDeviceType graphicsDeviceType => default;
    }

    public class Material : Object
    {
        public Texture mainTexture { get; set; }
    }

    public class Renderer : Component
    {
        public Material material { get; } = new();
    }

    public class MeshRenderer : Renderer { }

    public class Mesh : Object
    {
        public Vector3[] vertices { get; private set; }
        public int[] triangles { get; private set; }
        public void Clear() => (vertices, triangles) = ([], []);
        public void SetVertices(List<Vector3> values) => vertices = [.. values];
        public void SetTriangles(List<int> values, int submesh) => triangles = [.. values];
        public void RecalculateNormals() { }
    }

    public class MeshFilter : Component
    {
        public Mesh sharedMesh { get; set; }
    }
}

namespace UnityEngine.Profiling
{
    public static class Profiler
    {
        public static void BeginSample(string name) { }
        public static void EndSample() { }
    }

    public class CustomSampler
    {
        public static CustomSampler Create(string name, bool collectGpuData) => new();
        public void Begin() { }
        public void End() { }
    }
}

namespace Unity.Profiling
{
    public struct ProfilerMarker(string name)
    {
        public void Begin() { }
        public void End() { }
    }
}

namespace UnityEngine.Device
{
    public static class SystemInfo
    {
        public static bool supportsComputeShaders => false;
    }
}

// The inference engine's tensors name these, but use them only on a GPU.
namespace UnityEngine.Rendering
{
    public struct AsyncGPUReadbackRequest { }

    public class CommandBuffer { }

    public enum GraphicsDeviceType { None }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        public string name => "Scene";
    }

    public static class SceneManager
    {
        public static Scene GetActiveScene() => default;
    }
}

namespace UnityEngine.Assertions
{
    public static class Assert
    {
        public static void IsTrue(bool condition) => Debug.Assert(condition);
        public static void IsTrue(bool condition, string message) => Debug.Assert(condition, message);
        public static void IsFalse(bool condition) => IsTrue(!condition);
        public static void IsFalse(bool condition, string message) => IsTrue(!condition, message);
        public static void AreEqual(int expected, int actual) => IsTrue(expected == actual);
        public static void IsNotNull<T>(T value) where T : class => IsTrue(value != null);
        public static void AreEqual(int expected, int actual, string message) => IsTrue(expected == actual, message);
        public static void AreEqual(long expected, long actual) => IsTrue(expected == actual);
        public static void AreEqual<T>(T expected, T actual) => IsTrue(Equals(expected, actual));
        public static void AreNotEqual<T>(T expected, T actual) => IsTrue(!Equals(expected, actual));
        public static void AreEqual<T>(T expected, T actual, string message) => IsTrue(Equals(expected, actual), message);
        public static void AreNotEqual(int expected, int actual, string message) => IsTrue(expected != actual, message);
    }
}
